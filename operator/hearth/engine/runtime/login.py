"""The Stack's logins: its own, and those of nested stacks. Each is pinned to the project of its objects."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field, replace

from hearth.cloud.client import Cloud, Supervisor
from hearth.cloud.profile import profile_of
from hearth.cloud.traffic import Channel, Way
from hearth.cloud.wire import OPERATOR_APIS, Api, Identity
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Host
from hearth.engine.model.record import Place, Record
from hearth.resources.core.outcomes import Blocked, Reason

MOST_PLACES = 32
_OBJECTS_AS_PROOF = 5


@dataclass
class Login:
    ledger: Ledger
    host: Host
    gate: Supervisor
    cloud: Cloud | None = None
    is_stale: bool = False
    elsewhere: dict[Place, Cloud] = field(default_factory=dict)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _turns: defaultdict[Place, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    async def __call__(self, place: Place | None = None) -> Cloud:
        home = await self._home()
        if place is None:
            return home
        async with self._turns[place]:
            if place not in self.elsewhere:
                way = replace(place.way, region=place.cloud.region, is_named=True)
                cloud = Cloud(await self.reach(way), self.gate, self.ledger.head.id)
                await self._hold_to(place, cloud)
                # An update has the old places and the new. Only a forged ledger has more.
                self.elsewhere = dict([*self.elsewhere.items(), (place, cloud)][-4 * MOST_PLACES :])
            return self.elsewhere[place]

    async def reach(self, way: Way) -> Channel:
        if (reach := (await self._home()).link.reach) is None:
            raise Blocked(Reason.CREDENTIALS_INVALID, "These credentials lead to no other region or cloud.")
        async with self.gate.interruptible():
            return await reach(way)

    async def zones(self, place: Place | None = None) -> list[str]:
        reply = await (await self(place)).compute.get("/os-availability-zone")
        return [zone["zoneName"] for zone in reply["availabilityZoneInfo"]]

    async def _home(self) -> Cloud:
        async with self._turn:
            if self.cloud is None or self.is_stale:
                async with self.gate.interruptible():
                    cloud = Cloud(await self.host.connect(), self.gate, self.ledger.head.id)
                await self._pin(cloud)
                self.cloud, self.is_stale, self.elsewhere = cloud, False, {}
            return self.cloud

    async def _pin(self, cloud: Cloud) -> None:
        head, found = self.ledger.head, cloud.identity
        pinned = head.cloud
        objects = self.ledger.in_cloud() if pinned and pinned != found else []
        if pinned and (own := [record for record in objects if not record.place]):
            await require_same_cloud(pinned, cloud, own)
        head.cloud = found
        self.ledger.put_head()

    async def _hold_to(self, place: Place, cloud: Cloud) -> None:
        found = Place(place.way, cloud.identity)
        objects = {r: r.place.cloud for r in self.ledger.in_cloud() if r.place and r.place == place}
        for pinned in dict.fromkeys(objects.values() if found == place else [place.cloud]):
            await require_same_cloud(pinned, cloud, list(objects))
        # The objects that have shown a new address to be right may soon be gone.
        for record in objects:
            if objects[record] != cloud.identity and record.place == place and record in self.ledger:
                record.place = found
                self.ledger.put(record)


async def require_same_cloud(pinned: Identity, cloud: Cloud, objects: list[Record]) -> None:
    if not await is_same_cloud(pinned, cloud, objects):
        raise Blocked(
            Reason.CLOUD_MISMATCH,
            f"The Stack's objects are in {place_of(pinned)}, "
            f"and the credentials are for {place_of(cloud.identity)}. "
            "Nothing is changed until they match again.",
        )


async def is_same_cloud(pinned: Identity, cloud: Cloud, objects: list[Record]) -> bool:
    """Whether the login is to the project that these objects are in."""
    pinned, found = _as_used(pinned, objects), place_of(_as_used(cloud.identity, objects))
    if place_of(pinned) == found:
        return True
    return place_of(replace(pinned, cloud=cloud.identity.cloud)) == found and await _sees_any(cloud, objects)


def _as_used(identity: Identity, objects: list[Record]) -> Identity:
    """It does not matter where an optional service is taken from that has none of the objects."""
    if not identity.other_regions:
        return identity
    kinds = {record.traits for record in objects}
    used = {each.api for kind in kinds for each in (kind.collection, *kind.needs) if each}
    idle = {api for api in Api if api not in used and (api not in OPERATOR_APIS or profile_of(api).optional)}
    kept = (each for each in identity.other_regions.split(", ") if each.partition(" ")[0] not in idle)
    return replace(identity, other_regions=", ".join(kept))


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
