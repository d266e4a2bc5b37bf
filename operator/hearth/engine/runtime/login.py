"""The Stack's login. It is pinned to the project that the Stack's objects are in."""

import asyncio
from dataclasses import dataclass, field, replace

from hearth.cloud.client import Cloud, Supervisor
from hearth.cloud.wire import Identity
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Host
from hearth.engine.model.record import Record
from hearth.resources.core.outcomes import Blocked, Reason

_OBJECTS_AS_PROOF = 5


@dataclass
class Login:
    ledger: Ledger
    host: Host
    gate: Supervisor
    cloud: Cloud | None = None
    is_stale: bool = False
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def __call__(self) -> Cloud:
        async with self._turn:
            if self.cloud is None or self.is_stale:
                async with self.gate.interruptible():
                    cloud = Cloud(await self.host.connect(), self.gate, self.ledger.head.id)
                await self._pin(cloud)
                self.cloud, self.is_stale = cloud, False
            return self.cloud

    async def _pin(self, cloud: Cloud) -> None:
        head, found = self.ledger.head, cloud.identity
        pinned = head.cloud
        objects = self.ledger.in_cloud() if pinned and pinned != found else []
        if pinned and objects and not await is_same_cloud(pinned, cloud, objects):
            raise Blocked(
                Reason.CLOUD_MISMATCH,
                f"The Stack's objects are in {place_of(pinned)}, "
                f"and the credentials are for {place_of(found)}. "
                "Nothing is changed until they match again.",
            )
        head.cloud = found
        self.ledger.put_head()


async def is_same_cloud(pinned: Identity, cloud: Cloud, objects: list[Record]) -> bool:
    """Whether the login is to the project that these objects are in."""
    found = place_of(cloud.identity)
    if place_of(pinned) == found:
        return True
    return place_of(replace(pinned, cloud=cloud.identity.cloud)) == found and await _sees_any(cloud, objects)


async def _sees_any(cloud: Cloud, objects: list[Record]) -> bool:
    """Whether another Keystone address leads to the same cloud. Only its objects can show that."""
    listed = [(r, c) for r in objects if (c := r.declared.collection) and c.marked_by and r.physical_id]
    for record, collection in listed[:_OBJECTS_AS_PROOF]:
        if await collection.get(cloud, record.physical_id):
            return True
    return False


def place_of(identity: Identity) -> str:
    others = f" ({identity.other_regions})" if identity.other_regions else ""
    return f"project {identity.project_id} of region {identity.region}{others} at {identity.cloud}"
