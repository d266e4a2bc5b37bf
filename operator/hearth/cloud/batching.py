"""Serves many reads of one kind of object with one list call.

Reads that arrive while a list is under way wait for the next, so none sees a state older than its request.
A list never proves an object gone: whatever it leaves out is asked for by id.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from weakref import WeakKeyDictionary

from hearth.cloud.errors import CloudError
from hearth.cloud.wire import Json, Transport

_SMALLEST_BATCH = 3
# A listing that cannot be narrowed to ids pays off once the waiters are this share of it.
_WORTHWHILE_SHARE = 20


_ListWith = Callable[[Sequence[str]], Awaitable[Sequence[Json]]]
pooling: ContextVar[bool] = ContextVar("pooling", default=False)
"""Where it is set, reads share their list calls with other Stacks that have the same login."""


class BatchReader:
    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._waiting: dict[str, None] = {}
        self._listed: dict[str, Json] = {}
        self._surplus = 0

    async def __call__(self, object_id: str, list_with: _ListWith) -> Json | None:
        """None if no list has shown it. The first reader of a batch makes the call."""
        batch, listed = self._waiting, self._listed
        batch[object_id] = None
        await asyncio.sleep(0)  # lets the other pollers of this tick join
        async with self._turn:
            if batch is self._waiting:
                self._waiting, self._listed = {}, {}
                listed.update(await self._list(list(batch), list_with))
        return listed.get(object_id)

    async def _list(self, ids: list[str], list_with: _ListWith) -> dict[str, Json]:
        if len(ids) < max(_SMALLEST_BATCH, self._surplus // _WORTHWHILE_SHARE):
            return {}
        try:
            found = await list_with(ids)
        except CloudError:
            return {}  # each reader then gets the error of its own call
        self._surplus = len(found) - len(ids)
        return {item["id"]: item for item in found}


_pools: WeakKeyDictionary[Transport, defaultdict[object, BatchReader]] = WeakKeyDictionary()


def pooled_reader(transport: Transport, kind: object) -> BatchReader:
    return _pools.setdefault(transport, defaultdict(BatchReader))[kind]
