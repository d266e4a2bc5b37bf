"""Resource types: one declaration each, on one shared lifecycle."""
