"""Compares a template with the ledger, to say what would change. It reads the cloud, and never changes it."""
