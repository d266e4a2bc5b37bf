"""Runs yaql expressions and patterns in worker processes (see worker.py), and remembers the answers."""

import atexit
import hashlib
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import time
from typing import Any

from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.errors import LimitExceeded, Refusal
from hearth.template.data.limits import Limits
from hearth.template.data.sizes import load_json

# An ordinary expression takes less, so thousands of them count only towards the far larger total.
_FREE_SECONDS = 0.02
_IDLE_WORKERS = 5
_REMEMBERED_BYTES = 32 * 1024 * 1024
_VARYING = re.compile(r"\b(random|now)\s*\(")
_LIMIT_OF_ERROR = {
    "CollectionTooLargeException": ("max_yaql_items", "The yaql expression iterates over too many items"),
    "MemoryQuotaExceededException": ("max_yaql_bytes", "The yaql expression needs too much memory"),
    "MemoryError": ("max_value_bytes", "The expression needs too much memory"),
    "RecursionError": ("max_data_depth", "The expression is nested too deeply"),
}


class _Worker:
    def __init__(self) -> None:
        # The worker gets none of the credentials that the environment may hold.
        kept = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ}
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hearth.template.workers.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**kept, "PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            text=True,
        )

    def ask(self, line: str) -> str:
        """The reply, or nothing if the process ended."""
        assert self.process.stdin and self.process.stdout
        try:
            print(line, file=self.process.stdin, flush=True)
        except BrokenPipeError:
            return ""
        reply: str = self.process.stdout.readline()
        return reply if reply.endswith("\n") else ""

    def stop(self) -> int:
        self.process.kill()
        self.process.communicate()
        return self.process.returncode


# A busy worker is not in the list, so one stack's slow expression never holds up another's.
_idle: list[_Worker] = []
os.register_at_fork(after_in_child=_idle.clear)


@atexit.register
def _stop_workers() -> None:
    while _idle:
        _idle.pop().stop()


def _exchange(line: str) -> str | None:
    """The worker's reply, or None if its time ran out."""
    for _ in range(_IDLE_WORKERS + 2):
        try:
            worker = _idle.pop()
        except IndexError:
            worker = _Worker()
        reply = worker.ask(line)
        if reply and len(_idle) < _IDLE_WORKERS:
            _idle.append(worker)
            return reply
        status = worker.stop()
        if reply or status == -signal.SIGPROF:
            return reply or None
    raise Refusal(f"The process that runs yaql and patterns keeps ending, with status {status}.")


class Runner:
    """One for each stack, whose expressions share a time limit."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seconds_left = float(limits.max_expression_seconds)
        self._total_left = float(limits.max_total_expression_seconds)
        self._replies: dict[bytes, dict[str, Any]] = {}
        self._remembered = 0
        self.seed, self.now = secrets.token_hex(), time.time()
        """What `random()` and `now()` follow from. Set them before evaluating, for results that repeat."""

    def matches(self, pattern: str, text: str) -> bool:
        """Whether the pattern's first match at the start of the text takes all of it."""
        return bool(self._run({"pattern": pattern, "text": text}, "The pattern", secret=False))

    def check_yaql(self, expression: str) -> None:
        self._run(self._yaql(expression), "The yaql expression", secret=False)

    def yaql(self, expression: str, data: Any, secret: bool, place: object = "") -> Any:
        """Each `place` that asks gets random numbers of its own."""
        request = {**self._yaql(expression), "data": data}
        if _VARYING.search(expression):
            request |= {"seed": f"{self.seed} {place}", "now": self.now}
        return self._run(request, "The yaql expression", secret)

    def _yaql(self, expression: str) -> dict[str, Any]:
        return {"yaql": expression, "quotas": [self._limits.max_yaql_items, self._limits.max_yaql_bytes]}

    def _run(self, request: dict[str, Any], what: str, secret: bool) -> Any:
        text = json.dumps(request)
        key = hashlib.sha256(text.encode()).digest()
        reply = self._replies.get(key) or self._ask(key, text, what)
        if "result" in reply:
            return reply["result"]
        if reply["error"] in _LIMIT_OF_ERROR:
            raise LimitExceeded(self._limits.exceeded(*_LIMIT_OF_ERROR[reply["error"]]))
        detail = "the reason is withheld, since it read a secret" if secret else reply["detail"]
        if reply["error"] == "KeyError" and not secret:
            detail = f"there is no key {detail}"
        raise Refusal(f"{what} fails: {detail or reply['error']}.")

    def _ask(self, key: bytes, request: str, what: str) -> dict[str, Any]:
        if self._total_left <= 0:
            too_many = "The yaql expressions and patterns together ran out of time"
            raise LimitExceeded(self._limits.exceeded("max_total_expression_seconds", too_many))
        line = _exchange(f"[{self._seconds_left}, {request}]") if self._seconds_left > 0 else None
        if line is None:
            self._seconds_left = 0
            raise LimitExceeded(self._limits.exceeded("max_expression_seconds", f"{what} ran out of time"))
        seconds, _, body = line.partition(" ")
        self._seconds_left -= max(0.0, float(seconds) - _FREE_SECONDS)
        self._total_left -= float(seconds)
        self._remembered += len(body) + 300
        if self._remembered > _REMEMBERED_BYTES:
            self._replies, self._remembered = {}, 0
        reply: dict[str, Any] = load_json(body, self._limits)
        self._replies[key] = reply
        checkpoint(float(seconds))
        return reply
