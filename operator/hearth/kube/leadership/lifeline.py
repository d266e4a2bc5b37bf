"""Proof that a process on this host has died, so that its Lease need not be waited out.

Each operator locks one random byte of a file and names that byte in its Lease. Only the kernel frees the
lock, when the process ends; a frozen process keeps it. The name includes the running kernel and the file's
inode, so a file on another host, in another container or made anew proves nothing.
"""

import fcntl
import hashlib
import os
import secrets
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

_BYTES = 2**62


class Lifeline:
    """Make one for each process: its own locks look free to it. `name` is empty if no lock could be had."""

    def __init__(self) -> None:
        self.name = ""
        with suppress(OSError):
            path = Path(tempfile.gettempdir(), f"hearth-{os.getuid()}.lock")
            # Never closed, since that would free the lock.
            self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            found, byte = os.fstat(self._file), secrets.randbelow(_BYTES)
            if found.st_uid == os.getuid():
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
                place = hashlib.sha256(f"{_kernel()} {found.st_dev} {found.st_ino}".encode())
                self.name = f"{place.hexdigest()[:24]}:{byte}"

    def proves_dead(self, other: str) -> bool:
        place, _, byte = other.partition(":")
        if not self.name.startswith(f"{place}:") or other == self.name:
            return False
        try:
            fcntl.lockf(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB, 1, int(byte))
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, int(byte))
        except (OSError, ValueError, OverflowError):
            return False
        return True


def _kernel() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        return socket.gethostname()
