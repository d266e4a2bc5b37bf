"""The sandbox's failures, each worded for the person who asked for it."""


class SandboxError(Exception):
    """A program could not be fetched, did not start or failed."""


class ApiError(SandboxError):
    """The API server refused a request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
