"""The ways in which a command acts on a Stack: annotations and signals."""
