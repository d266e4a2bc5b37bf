"""The intrinsic functions. Which template version has which is in syntax/versions.py."""
