"""Designate's types."""
