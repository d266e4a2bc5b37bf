"""Graph, plan, lifecycle, ledger and report. Clock, cloud and store are passed in."""
