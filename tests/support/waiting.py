"""Waiting on a condition rather than on the clock."""

import asyncio
import inspect
import time


def eventually(condition, timeout=60.0, *, what=None):
    """Return the first true value of `condition()`.

    A failed `assert` inside it counts as "not yet", and is what is raised when the time is up.
    """
    for pause in _pauses(timeout):
        try:
            if value := condition():
                return value
            failure = _never(condition, what, timeout, value)
        except AssertionError as error:
            failure = error
        time.sleep(pause)
    raise failure


async def eventually_async(condition, timeout=60.0, *, what=None):
    """`eventually`, for a test whose event loop must keep running. `condition` may be async."""
    for pause in _pauses(timeout):
        try:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            failure = _never(condition, what, timeout, value)
        except AssertionError as error:
            failure = error
        await asyncio.sleep(pause)
    raise failure


def _pauses(timeout):
    deadline, pause = time.monotonic() + timeout, 0.02
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(pause * 1.5, 0.5)
    yield 0


def _never(condition, what, timeout, value):
    name = what or getattr(condition, "__qualname__", condition)
    return AssertionError(f"waited {timeout:g} s for {name}; its last value was {value!r}")
