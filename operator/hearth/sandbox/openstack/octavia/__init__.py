"""Octavia. Importing a module registers its routes."""
