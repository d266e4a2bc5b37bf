"""Block storage types."""
