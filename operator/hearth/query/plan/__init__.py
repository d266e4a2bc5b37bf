"""What applying Stacks would change: one Stack's forecast, and the review of several in order."""
