"""The resident memory of the operator's last process, while the users are at work."""

import re
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

_MOST_GROWTH = 0.05
_FEWEST_SAMPLES = 3
# Seconds. A younger process is still warming up.
_YOUNGEST_JUDGED = 180


class Memory:
    def __init__(self, operator):
        self._operator = operator
        self._pid = None
        self._born = 0
        self._age = 0
        self._samples = []

    def sample(self, stop):
        while not stop.wait(1):
            if (pid := self._operator.process.pid) != self._pid:
                self._pid, self._born, self._age, self._samples = pid, time.monotonic(), 0, []
            with suppress(OSError):
                if found := re.search(r"VmRSS:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
                    self._samples.append(int(found[1]) / 1024)
                    self._age = time.monotonic() - self._born

    def problems(self):
        """The first third is for warming up."""
        if self._age < _YOUNGEST_JUDGED:
            return
        _, middle, last = self._thirds()
        if last > middle * (1 + _MOST_GROWTH):
            yield f"Memory has not levelled off: it grew by {last / middle - 1:.1%}, over {_MOST_GROWTH:.0%}."

    def __str__(self):
        if len(self._samples) < _FEWEST_SAMPLES:
            return "too few samples"
        thirds = ", ".join(f"{each:.1f}" for each in self._thirds())
        return (
            f"{thirds} MiB (medians of each third of the last process's {self._age / 60:.1f} min); "
            f"peak {max(self._samples):.1f} MiB{'; too short to judge' * (self._age < _YOUNGEST_JUDGED)}"
        )

    def _thirds(self):
        size = len(self._samples)
        return [median(self._samples[size * n // 3 : size * (n + 1) // 3]) for n in range(3)]
