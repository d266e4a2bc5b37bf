"""The handlers. Each module lists its own in `ROUTES`."""
