"""A stack's files: the bundle that holds them, their names, and reading them as YAML or JSON."""
