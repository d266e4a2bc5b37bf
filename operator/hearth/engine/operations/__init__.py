"""What is done to a whole Stack. Each operation is one file here, and is found by the type of its goal."""
