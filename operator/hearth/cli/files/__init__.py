"""Reads templates and manifests from the user's files, and writes manifests for kubectl."""
