"""Taking over from Heat: reading a live stack, turning it into a Stack, and retiring its record."""
