"""Users change Stacks while everything under them is killed at random: `python -m tests.soak --help`."""
