"""Whether a cloud, and a template on it, will work. It only reads."""
