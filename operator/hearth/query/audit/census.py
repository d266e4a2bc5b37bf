"""Lists every object in a project that carries a marker, and keeps note of what could not be listed."""

import asyncio
from dataclasses import dataclass, field, replace

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.errors import CloudError, Forbidden, Lacking, NoSuchService
from hearth.cloud.markers import Marker, marker_of
from hearth.cloud.services import all_collections
from hearth.cloud.services.cinder import VOLUME_TYPES
from hearth.cloud.services.neutron import FLOATING_IPS, port_forwardings
from hearth.cloud.services.octavia import POOLS
from hearth.cloud.wire import Api, Json
from hearth.resources.catalog import all_types


@dataclass(frozen=True)
class Marked:
    collection: Collection
    found: Json
    marker: Marker


@dataclass
class Census:
    """`absent` and `failed` give, for each cause, the collections that it kept from being listed."""

    marked: list[Marked] = field(default_factory=list)
    absent: dict[str, list[str]] = field(default_factory=dict)
    failed: dict[str, list[str]] = field(default_factory=dict)


async def take_census(cloud: Cloud) -> Census:
    census = Census()

    async def count(collection: Collection) -> None:
        try:
            objects = await collection.list(cloud)
        except CloudError as error:
            if isinstance(error, NoSuchService):
                causes, cause = census.absent, f"{collection.api.label} is not in the cloud's catalog"
            elif isinstance(error, Lacking) and error.status != 406:
                causes, cause = census.absent, f"{collection.api.label} lacks an extension"
            elif isinstance(error, Forbidden) and collection.api is Api.IDENTITY:
                return  # whoever may not list these has made none
            else:
                causes, cause = census.failed, str(error)
            causes.setdefault(cause, []).append(collection.many)
            return
        census.marked += (Marked(collection, each, marker) for each in objects if (marker := marker_of(each)))
        if collection == POOLS:
            await asyncio.gather(*(count(_members(pool)) for pool in objects if pool.get("members")))
        elif collection == FLOATING_IPS:
            forwarding = (each["id"] for each in objects if each.get("port_forwardings"))
            await asyncio.gather(*map(count, map(port_forwardings, forwarding)))

    await asyncio.gather(*map(count, _collections()))
    return census


def _collections() -> list[Collection]:
    """Those of added types too."""
    used = [each.collection for each in all_types().values() if each.collection]
    by_place = {(each.api, each.path): each for each in (*used, *all_collections()) if each.marked_by}
    return list(dict.fromkeys([*by_place.values(), VOLUME_TYPES]))


def _members(pool: Json) -> Collection:
    return replace(POOLS, path=POOLS.at(pool["id"], "members"), one="member", many="members")
