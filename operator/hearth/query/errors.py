"""The one error that a front end shows as it is."""


class UserError(Exception):
    """Something that the user can mend. A command prints it without a traceback, and exits with 1."""
