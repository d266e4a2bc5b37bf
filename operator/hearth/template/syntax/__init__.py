"""Parses templates and environments into what is the same for every stack that uses them."""
