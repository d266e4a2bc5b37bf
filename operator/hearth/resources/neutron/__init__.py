"""Networking types."""
