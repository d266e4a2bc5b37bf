"""Servers that cannot outlive the process that started them, even if it is killed.

They share a process group with a small shell, which waits on a pipe that only this process holds open. When
the pipe closes, for whatever reason, the shell kills the group and removes the state.
"""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hearth.sandbox.kubernetes.errors import SandboxError

_START_TIMEOUT = 180.0
# The first shell leads the group and dies with it. The second, outside the group, tidies up afterwards.
_ANCHOR = 'read -r _; kill -s KILL -- "-$$"'
_SWEEPER = 'read -r _; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'


class Processes:
    """Owns `directory`. Its process group is not the terminal's, so Ctrl-C leaves time for an orderly end."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._anchor = subprocess.Popen(
            ["/bin/sh", "-c", _ANCHOR],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._sweeper = subprocess.Popen(
            ["/bin/sh", "-c", _SWEEPER, directory],
            stdin=self._anchor.stdout,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def start(
        self, program: Path, flags: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> None:
        with (self._directory / f"{program.name}.log").open("ab") as log:
            self._running[program.name] = subprocess.Popen(
                [program, *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._directory,
                # No proxy or ETCD_* setting of the user's applies. etcd 3.4 asks for this consent on Arm.
                env=environment or {"HOME": str(self._directory), "ETCD_UNSUPPORTED_ARCH": "arm64"},
                process_group=self._anchor.pid,
            )

    def pid(self, name: str) -> int:
        return self._running[name].pid

    def wait_until(self, name: str, ready: Callable[[], object]) -> None:
        """A `SandboxError` from `ready` means not yet."""
        deadline = time.monotonic() + _START_TIMEOUT
        while True:
            with suppress(SandboxError):
                if ready():
                    return
            exited = next((key for key, child in self._running.items() if child.poll() is not None), None)
            if exited or time.monotonic() > deadline:
                log = (self._directory / f"{exited or name}.log").read_text(errors="replace")
                what = f"{exited} exited" if exited else f"{name} did not become ready"
                raise SandboxError("\n".join([f"{what}. Its log ends:", *log.splitlines()[-8:]]))
            time.sleep(0.05)

    def kill(self, name: str) -> None:
        if child := self._running.pop(name, None):
            child.kill()
            child.wait()

    def close(self) -> None:
        for name in list(self._running):
            self.kill(name)
        self._anchor.communicate()
        self._sweeper.wait()
