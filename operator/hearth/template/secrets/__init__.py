"""Tracks which text is secret, and masks it in messages."""
