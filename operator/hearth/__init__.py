"""Hearth runs OpenStack Heat templates from Kubernetes."""
