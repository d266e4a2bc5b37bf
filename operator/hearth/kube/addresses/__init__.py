"""Learns the cluster's own addresses, which the guard keeps tenants from reaching."""
