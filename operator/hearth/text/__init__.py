"""Reads what people write, for every layer: bytes into text, and YAML into data at a bounded cost."""
