"""What happened in one history: a line for each step, a count of each kind, and the promise that broke."""

import asyncio
import hashlib
from collections import Counter
from random import Random


class Broken(Exception):
    """A promise did not hold."""

    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")
        self.promise = promise


class Journal:
    def __init__(self, seed, loop):
        self.seed = seed
        self.loop = loop
        self.counts = Counter()
        self.broken = None
        self._lines = []

    def random(self, purpose):
        """Each purpose has a stream of its own, so that one more draw for one leaves the others alone."""
        return Random(f"{self.seed}/{purpose}")

    def note(self, *words):
        self._lines.append((self.loop.time(), words))

    def count(self, name, *words):
        self.counts[name] += 1
        self.note("*", name, *words)

    def breach(self, promise, detail):
        """For code that the engine calls, which must not raise into it. The history ends at its next wait."""
        self.note("! BROKEN", promise, detail)
        self.broken = self.broken or Broken(promise, detail)

    def require(self, condition, promise, detail):
        if not condition:
            self.breach(promise, detail() if callable(detail) else detail)
        if self.broken:
            raise self.broken

    async def wait(self, seconds):
        await asyncio.sleep(seconds)
        if self.broken:
            raise self.broken

    def lines(self):
        return [f"{time:9.3f} {' '.join(map(str, words))}" for time, words in self._lines]

    def digest(self):
        return hashlib.sha256("\n".join(self.lines()).encode()).hexdigest()[:16]
