"""Moments at which release 0.1.0 was stopped: its ledger, its goal, and the simulated cloud's rows.

There is one file of moments for each story in stories.py, which record.py wrote.
"""
