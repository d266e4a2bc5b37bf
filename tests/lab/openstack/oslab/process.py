"""Start, find and end the lab's own processes, by pid file only."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .layout import BIN, DATA, LOG, PLUGINS, RUN, LabError, Profile

Command = Sequence[str | Path]
START_TIMEOUT = 300.0
STOP_TIMEOUT = 20.0


def environment(extra: Mapping[str, str]) -> dict[str, str]:
    """Build a clean environment, so no proxy or OS_* setting reaches a service."""
    return {
        "PATH": f"{BIN}:/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": str(DATA / "home"),
        "TMPDIR": str(DATA / "tmp"),
        "LANG": "C.UTF-8",
        "PYTHONPATH": str(PLUGINS),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        **extra,
    }


def run(log_name: str, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
    """Run a one-off command to its end, with its output in the named log."""
    log = LOG / f"{log_name}.log"
    with log.open("ab") as output:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment(env or {}),
            cwd=DATA,
            check=False,
        )
    if result.returncode:
        raise LabError(f"{Path(command[0]).name} exited {result.returncode}; see {log}")


def wait_for(what: str, condition: Callable[[], bool], timeout: float = START_TIMEOUT) -> None:
    """Poll until the condition holds."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {timeout:.0f}s waiting for {what}")
        time.sleep(0.25)


def _stat(pid: int) -> list[str] | None:
    """Return the fields of /proc/PID/stat after the name, for a live process."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields


def _identity(pid: int) -> str | None:
    """Return a string that no other process, in this boot or another, shares."""
    fields = _stat(pid)
    if fields is None:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{pid} {fields[19]} {boot}"


def _group(leader: int) -> list[list[str]]:
    """Return the stat fields of every live member of a process group."""
    stats = (_stat(int(entry.name)) for entry in Path("/proc").glob("[0-9]*"))
    return [fields for fields in stats if fields and int(fields[2]) == leader]


def _live_pid(pid_file: Path) -> int | None:
    try:
        recorded = pid_file.read_text().strip()
        pid = int(recorded.partition(" ")[0])
    except (OSError, ValueError):
        return None
    return pid if _identity(pid) == recorded else None


def any_running(profile: Profile) -> bool:
    """Tell whether any of a profile's services is alive."""
    return any(map(_live_pid, profile.run.glob("*.pid")))


@dataclass(frozen=True)
class Service:
    """A daemon that runs in a process group of its own."""

    name: str
    command: Command
    ready: Callable[[], bool]
    env: Mapping[str, str] = field(default_factory=dict)
    reads: Sequence[Path] = ()

    @property
    def log(self) -> Path:
        return LOG / f"{self.name}.log"

    @property
    def pid_file(self) -> Path:
        return RUN / f"{self.name}.pid"

    def pid(self) -> int | None:
        """Return the pid if the very process that the lab started is still alive."""
        return _live_pid(self.pid_file)

    def is_current(self) -> bool:
        """Tell whether it is running, and was started after the last change to the files that it reads."""
        return bool(self.pid()) and all(
            file.stat().st_mtime <= self.pid_file.stat().st_mtime for file in self.reads
        )

    def rss_mib(self) -> int:
        """Return the summed resident size of the service's processes."""
        pid = self.pid()
        pages = sum(int(fields[21]) for fields in _group(pid)) if pid else 0
        return pages * os.sysconf("SC_PAGE_SIZE") // 2**20

    def start(self) -> None:
        """Launch the service unless it is running as it is now configured. The log starts afresh."""
        if self.is_current():
            return
        self.stop()
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".log.1"))
        with self.log.open("ab") as output:
            child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment(self.env),
                cwd=DATA,
                start_new_session=True,
            )
        self.pid_file.write_text(f"{_identity(child.pid)}\n")

    def wait_ready(self) -> None:
        """Block until the service answers; fail at once if it dies."""

        def check() -> bool:
            if not self.pid():
                raise LabError(f"{self.name} exited; see {self.log}")
            return self.ready()

        wait_for(f"{self.name} (see {self.log})", check)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Signal the whole group, then SIGKILL whatever outlasts the timeout."""
        pid = self.pid()
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, how)
                try:
                    wait_for(self.name, lambda: not _group(pid), STOP_TIMEOUT)
                except LabError:
                    os.killpg(pid, signal.SIGKILL)
                    wait_for(f"{self.name} to die", lambda: not _group(pid), STOP_TIMEOUT)
        self.pid_file.unlink(missing_ok=True)


def start(services: Sequence[Service]) -> None:
    """Start them side by side, and wait until all are ready."""
    for service in services:
        service.start()
    for service in services:
        try:
            service.wait_ready()
        except LabError:
            # nova-compute sometimes loses a race with itself as it starts.
            service.stop()
            service.start()
            service.wait_ready()
