"""Faults that the simulation found, each cut down to the few steps that show it."""
