"""Compares a project's marked objects with the cluster's ledgers."""
