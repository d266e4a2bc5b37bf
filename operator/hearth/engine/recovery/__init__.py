"""Matches a ledger's objects in the cloud to the template's paths, and makes the records that it lacks.

It only reads the cloud, and works on a copy of the ledger. A plan then treats its records like any others.
"""
