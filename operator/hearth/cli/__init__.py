"""The `hearth` command. `main.py` loads one file of `commands/`, and the rest is what those share."""
