"""Pairs of templates, for the promise that any valid template can become any other."""
