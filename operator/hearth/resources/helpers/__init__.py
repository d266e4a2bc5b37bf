"""Code that the types of several services share."""
