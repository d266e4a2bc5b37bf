"""The read model of a Stack, for any front end. It returns data, and neither prints nor changes anything."""
