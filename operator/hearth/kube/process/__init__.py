"""The operator's process: start and stop, standing by and leading, probes and metrics."""
