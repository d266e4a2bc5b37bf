"""What was done and when, and the counts for the summary."""

import threading
from collections import Counter, defaultdict
from datetime import UTC, datetime


class Journal:
    """`counts[topic][kind]` is how often that was noted. Times are UTC, as in the operator's log."""

    def __init__(self, path):
        self.counts = defaultdict(Counter)
        self.problems = []
        self._path = path
        self._lock = threading.Lock()

    def note(self, topic, kind, detail=""):
        moment = datetime.now(UTC).isoformat(timespec="milliseconds")
        with self._lock, self._path.open("a") as file:
            self.counts[topic][kind] += 1
            print(moment, f"{topic}:", kind, detail, file=file)

    def problem(self, text):
        self.note("problems", text)
        self.problems.append(text)

    def tally(self, topic):
        """Such as `3 (nova-api 2, keystone 1)`."""
        counts = self.counts[topic]
        kinds = ", ".join(f"{kind} {count}" for kind, count in counts.most_common())
        return f"{counts.total()} ({kinds})" if counts else "0"
