"""A simulated OpenStack and a local control plane, for the demo and the tests."""
