"""Gives a parsed template its parameters, and works out its resources and outputs for one stack."""
