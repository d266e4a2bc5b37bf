"""What every simulated service shares: storage, time, routing, validation, paging and faults."""
