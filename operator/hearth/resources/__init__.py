"""Resource types: `core/` is what they are built on, and each service has a folder with one file a type.

`catalog` finds them by name, and `api` is the part of `core/` that other packages may import.
"""
