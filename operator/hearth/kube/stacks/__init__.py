"""The work on each Stack: its worker, the pass that the worker makes, and its open ledger."""
