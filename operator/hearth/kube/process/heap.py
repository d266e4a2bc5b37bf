"""Keeps the operator's resident memory at what it needs now, rather than at the sum of its past peaks."""

import asyncio
import ctypes
import gc
from collections.abc import Callable

_EVERY = 30.0
_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)


def share_arenas() -> None:
    """glibc gives threads heaps of their own, and each stays at its peak. Call before threads start."""
    if hasattr(_libc, "gnu_get_libc_version"):
        _libc.mallopt(_M_ARENA_MAX, 1)


async def keep_trimmed(stacks_gone: Callable[[], int]) -> None:
    """A deleted Stack's objects are old and form cycles, so Python alone would collect them very late.

    A collection stops all work for as long as it takes to visit every live object, so it needs this cause.
    """
    collected = 0
    while True:
        await asyncio.sleep(_EVERY)
        if stacks_gone() > collected:
            collected = stacks_gone()
            gc.collect()
            if hasattr(_libc, "malloc_trim"):
                _libc.malloc_trim(0)
