"""Lists every kind of object in one round, and waits only briefly for services that the Stack does not use.

Those matter for what an earlier template has left. But some catalogs list dead services.
"""

import asyncio
from collections.abc import Callable, Hashable, Iterable, Sequence

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.errors import CloudError, Unavailable
from hearth.cloud.wire import Api, Json
from hearth.engine.runtime.control import together
from hearth.resources.core.base import ResourceType
from hearth.resources.core.schema import Props

GRACE = 5.0
Listed = tuple[ResourceType, Json, Props]


class _Silent(Unavailable):
    """The listing is still under way."""


def family(kind: ResourceType) -> Hashable:
    """What types have in common whose objects cannot be told apart."""
    return kind.collection or kind.name


class Listings:
    def __init__(self, cloud: Cloud, awaited: Iterable[Api] = ()) -> None:
        """The `awaited` services are treated like those that the Stack uses."""
        self.failures: dict[ResourceType, CloudError] = {}
        """The kinds that could not be listed."""
        self._cloud, self._awaited = cloud, set(awaited)
        self._tasks: dict[Hashable, asyncio.Task[Sequence[Json]]] = {}
        self._deadline = asyncio.get_running_loop().time() + GRACE

    async def of(self, collection: Collection, **query: str) -> Sequence[Json]:
        return await self._task(collection, query)

    async def take(self, kinds: Iterable[ResourceType]) -> list[Listed]:
        async def traces(kind: ResourceType) -> list[Listed]:
            self.failures.pop(kind, None)
            try:
                return [(kind, *each) for each in await kind.traces(self._in_time)]
            except CloudError as error:
                self.failures[kind] = error
                return []

        return [each for listed in await together(map(traces, kinds)) for each in listed]

    async def require(
        self, used: Iterable[ResourceType], may_skip: Callable[[CloudError], bool]
    ) -> list[Listed]:
        """Waits for these kinds' services, and returns what was late.

        Raises the failure of one of these kinds. `may_skip` is asked about their services' other kinds.
        """
        families = set(map(family, used))
        self._awaited |= {each.api for each in families if isinstance(each, Collection)}
        self._awaited |= {error.api for kind, error in self.failures.items() if family(kind) in families}
        silent = {kind: error.api for kind, error in self.failures.items() if isinstance(error, _Silent)}
        late = await self.take(kind for kind, api in silent.items() if api in self._awaited)
        for kind, error in self.failures.items():
            if family(kind) in families or (error.api in self._awaited and not may_skip(error)):
                raise error
        return late

    async def aclose(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _in_time(self, collection: Collection, **query: str) -> Sequence[Json]:
        task = self._task(collection, query)
        if collection.api not in self._awaited:
            await asyncio.wait([task], timeout=max(self._deadline - task.get_loop().time(), 0))
            if not task.done():
                raise _Silent(collection.api, f"no reply within {GRACE:g} s")
        return await task

    def _task(self, collection: Collection, query: dict[str, str]) -> asyncio.Task[Sequence[Json]]:
        key = collection, *query.items()
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(collection.list_if_offered(self._cloud, query))
        return self._tasks[key]
