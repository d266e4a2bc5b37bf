"""The Stack as Hearth reads it, and readers for the objects that a Stack names."""
