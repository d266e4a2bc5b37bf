"""Types that Heat itself provides: nested stacks, groups and values."""
