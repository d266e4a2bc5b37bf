"""Credentials, HTTP, error classes and request pacing for OpenStack."""
