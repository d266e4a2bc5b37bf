"""Keeps values, and the sum of a stack's values, within the limits.

Work is counted in bytes rather than timed, so a template passes or fails the same way on every machine.
"""

import json
import threading
from collections.abc import Hashable
from typing import Any

from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.errors import LimitExceeded, Refusal
from hearth.template.data.limits import Limits
from hearth.template.data.outline import outline

ITEM_BYTES = 100


def text_size(text: str) -> int:
    return len(text) if text.isascii() else 4 * len(text)


def scalar_size(data: Any) -> int:
    """What a value that is no list or map adds to `ITEM_BYTES`."""
    if isinstance(data, str):
        return text_size(data)
    return data.bit_length() // 64 * 20 if isinstance(data, int) else 0


def measure(data: Any, limits: Limits) -> int:
    """The size of `data`. Gives up early on what is too large or deep, however much of it is shared."""
    size = ITEM_BYTES
    level = [data]
    for _ in range(limits.max_data_depth + 1):
        below: list[Any] = []
        for item in level:
            if isinstance(item, str):
                size += text_size(item)
            elif isinstance(item, list):
                size += ITEM_BYTES * len(item)
                limits.afford(size)
                below += item
            elif isinstance(item, dict):
                size += ITEM_BYTES * len(item) + sum(text_size(str(key)) for key in item)
                limits.afford(size)
                below += item.values()
            elif isinstance(item, int):
                size += scalar_size(item)
        limits.afford(size)
        if not below:
            return size
        level = below
    raise limits.too_deep()


def text_length(data: Any) -> int:
    """A lower bound on the length of `data` as JSON, to ask before spelling out what it shares."""
    length, queue = 0, [data]
    while queue:
        item = queue.pop()
        if isinstance(item, list | dict):
            queue += [*item, *item.values()] if isinstance(item, dict) else item
        length += len(item) if isinstance(item, str) else 1 + scalar_size(item) // 2
    return length


def load_json(text: str, limits: Limits) -> Any:
    """Parses JSON that arrived as a value."""
    limits.afford(ITEM_BYTES * outline(text.encode(errors="replace"))[1])
    try:
        data = json.loads(text)
        measure(data, limits)
        json.dumps(data, ensure_ascii=False).encode()
    except RecursionError:
        raise limits.too_deep() from None
    except json.JSONDecodeError as error:
        raise Refusal(f"The text is not JSON: {error.msg} at character {error.pos + 1}.") from None
    except ValueError:
        raise Refusal("The JSON holds an overlong number or half of a surrogate pair.") from None
    return data


class Budget:
    """What one stack has spent. Evaluating the same thing again replaces its earlier cost."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._costs: dict[Hashable, int] = {}
        self._total = 0
        self._lock = threading.Lock()
        self._thread = threading.local()

    @property
    def work(self) -> int:
        """All that this thread has spent. It never goes down."""
        return getattr(self._thread, "work", 0)

    def reset(self, account: Hashable) -> None:
        with self._lock:
            self._total -= self._costs.pop(account, 0)

    def spend(self, account: Hashable, size: int) -> None:
        checkpoint()
        self._thread.work = self.work + size
        self.pass_on(account, size)

    def pass_on(self, account: Hashable, size: int) -> None:
        """Charges for work that was done under another account, which the next evaluation resets."""
        with self._lock:
            self._costs[account] = self._costs.get(account, 0) + size
            self._total += size
        if self._total > self._limits.max_evaluated_bytes:
            what = "The stack's values and functions come to too much data"
            raise LimitExceeded(self._limits.exceeded("max_evaluated_bytes", what))
