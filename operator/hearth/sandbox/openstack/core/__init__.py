"""What all services share: the generic collection, storage, time, routing, validation and faults."""
