"""A lab-wide lock: tests share it, and one that takes a service down holds it alone.

A bare shared `flock` would let a stream of sharers starve the other kind, so everyone queues at a gate first.
"""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO

from .layout import RUN


class LabLock:
    """Use one in a process, from one thread. Holds nest."""

    def __init__(self, directory: Path = RUN) -> None:
        self._directory = directory
        self._file: IO[str] | None = None
        self._mode = fcntl.LOCK_UN

    @property
    def held(self) -> bool:
        return self._mode != fcntl.LOCK_UN

    def shared(self) -> AbstractContextManager[None]:
        return self._holding(self._mode if self.held else fcntl.LOCK_SH)

    def exclusive(self) -> AbstractContextManager[None]:
        return self._holding(fcntl.LOCK_EX)

    @contextmanager
    def _holding(self, mode: int) -> Iterator[None]:
        before = self._mode
        try:
            self._change(mode)
            yield
        finally:
            self._change(before)

    def _change(self, mode: int) -> None:
        if mode == self._mode:
            return
        if self._file:
            # Letting go first keeps two sharers who both want it alone from waiting for each other.
            self._file.close()
            self._file, self._mode = None, fcntl.LOCK_UN
        if mode == fcntl.LOCK_UN:
            return
        self._directory.mkdir(parents=True, exist_ok=True)
        with (self._directory / "gate.lock").open("a") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            self._file = (self._directory / "lab.lock").open("a")
            fcntl.flock(self._file, mode)
        self._mode = mode
