"""What a Stack waits for, and the commands that would end the wait."""
