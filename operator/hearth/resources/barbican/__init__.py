"""Barbican's types."""
