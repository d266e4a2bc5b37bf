"""How talking to Kubernetes fails. Each message is fit to show to a user."""


class KubeError(Exception):
    """No usable answer came. A write may or may not have happened."""


class KubeRefusal(KubeError):
    """The API server answered with a 4xx status, and did nothing."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class KubeMissing(KubeRefusal):
    """404."""


class KubeConflict(KubeRefusal):
    """409: the object exists already, or is no longer the version that was read."""
