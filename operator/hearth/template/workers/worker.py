"""The process in which yaql expressions and patterns run: one JSON request a line, one reply a line.

Both can spend unbounded time and memory inside a single C call, where no thread can stop them. Here the
kernel does: a timer on processor time ends the process, and its address space is capped.
"""

import contextlib
import datetime
import functools
import json
import os
import random
import re
import resource
import signal
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

MEMORY_BYTES = 512 * 1024 * 1024


@functools.cache
def _yaql(items: int, quota: int) -> tuple[Any, Any]:
    import yaql

    options = {"yaql.limitIterators": items, "yaql.memoryQuota": quota}
    return functools.lru_cache(256)(yaql.YaqlFactory().create(options)), yaql.create_context()


def _clock(moment: float) -> Callable[..., datetime.datetime]:
    def now(offset: datetime.timedelta = datetime.timedelta()) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(moment, datetime.timezone(offset))

    return now


def _as_json(value: Any) -> Any:
    if isinstance(value, datetime.datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.%f")
    if isinstance(value, set | frozenset):
        return list(value)
    raise TypeError(f"the result holds a {type(value).__name__}, which is not JSON data")


def _answer(request: dict[str, Any]) -> Any:
    if "pattern" in request:
        pattern = re.compile(request["pattern"])
        match = pattern.match(request["text"])
        return match is not None and match.end() == len(request["text"])
    parse, context = _yaql(*request["quotas"])
    statement = parse(request["yaql"])
    if "data" not in request:
        return None
    context = context.create_child_context()
    if "seed" in request:
        random.seed(json.dumps([request["seed"], request["yaql"], request["data"]]))
        context.register_function(_clock(request["now"]), name="now")
    return statement.evaluate({"data": request["data"]}, context)


def main() -> None:
    os.nice(10)  # the operator, and with it its Lease, comes first
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    # Not every system lets a process lower these.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    for line in sys.stdin:
        seconds, request = json.loads(line)
        if "yaql" in request:
            _yaql(*request["quotas"])
        started = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            reply = json.dumps({"result": _answer(request)}, default=_as_json)
        except Exception as error:  # An expression can raise anything.
            reply = json.dumps({"error": type(error).__name__, "detail": str(error)[:300]})
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(time.process_time() - started, reply, flush=True)


if __name__ == "__main__":
    main()
