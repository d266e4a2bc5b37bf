"""Heat's REST API. It turns requests into Stacks and reads through `query`, and keeps nothing itself."""
