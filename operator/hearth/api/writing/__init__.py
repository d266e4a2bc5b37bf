"""Checks what a request sends, and stores it as a Stack."""
