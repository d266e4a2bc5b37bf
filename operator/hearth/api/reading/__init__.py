"""Finds stacks, and shows them in Heat's shapes."""
