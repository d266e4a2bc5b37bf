"""One graph for a whole Stack: nested stacks and groups are subtrees, addressed by path."""
