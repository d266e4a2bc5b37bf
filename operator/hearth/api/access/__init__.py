"""Who calls, which namespace is theirs, and how much they may ask."""
