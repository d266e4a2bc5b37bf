"""A Stack's inputs: its template, parameters and dependencies, read into the engine's goal."""
