"""Resource types: `core/` is what they are built on, and each service has a folder with one file a type.

`catalog` finds them by name, and `api` has the names that most types need. Other packages import only that.
"""
