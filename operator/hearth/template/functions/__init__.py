"""The intrinsic functions. Which template version has which is in versions.py."""
