"""Lets whoever runs a long evaluation end it early, which Python cannot do to a thread from outside."""

from collections.abc import Callable
from contextvars import ContextVar

supervisor: ContextVar[Callable[[float], None]] = ContextVar("supervisor")


def checkpoint(seconds_elsewhere: float = 0.0) -> None:
    """Call it often, with the processor time that another process has just spent on this work.

    The supervisor may raise a `BaseException`, and later run the same work again from its start.
    """
    if supervise := supervisor.get(None):
        supervise(seconds_elsewhere)
