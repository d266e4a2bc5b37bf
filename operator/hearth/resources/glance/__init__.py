"""The types of Glance, the image service."""
