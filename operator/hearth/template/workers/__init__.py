"""Runs yaql expressions and patterns in other processes, where their time and memory can be bounded."""
