"""Neutron's types, one to a file, on the shared lifecycle in `base`."""
