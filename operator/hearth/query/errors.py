"""The one error that a front end shows as it is, and who can mend another."""


class UserError(Exception):
    """Something that the user can mend. A command prints it without a traceback, and exits with 1."""


def is_the_operators_rule(message: str) -> bool:
    """Whether a cloud is out of reach through the operator's settings, which no tenant can change."""
    return any(words in message for words in ("closed to Stacks", "-endpoint", "gave no tunnel"))
