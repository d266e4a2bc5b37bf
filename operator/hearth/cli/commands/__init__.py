"""One file a command. Each has a function `command`, whose parameters are its flags."""
