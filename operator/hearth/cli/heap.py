"""Keeps the operator's resident memory at what it needs now, rather than at the sum of its past peaks."""

import asyncio
import ctypes
import gc

_EVERY = 30.0
_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)


def share_arenas() -> None:
    """glibc gives threads heaps of their own, and each stays at its peak. Call before threads start."""
    if hasattr(_libc, "gnu_get_libc_version"):
        _libc.mallopt(_M_ARENA_MAX, 1)


async def keep_trimmed() -> None:
    """A deleted Stack's objects are old and form cycles, so Python alone would collect them very late."""
    while True:
        await asyncio.sleep(_EVERY)
        if any(gc.get_count()[1:]):  # at rest too little is allocated for any collection
            gc.collect()
            if hasattr(_libc, "malloc_trim"):
                _libc.malloc_trim(0)
