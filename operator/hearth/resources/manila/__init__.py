"""Manila's types."""
