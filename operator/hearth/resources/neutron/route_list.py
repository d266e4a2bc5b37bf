"""Adds routes to a router's list and removes them, without harm to the routes of others.

Since Train, Neutron has a call for each. Before that the whole list is written, on the condition that the
router has not changed since it was read.
"""

import asyncio
from collections.abc import Iterable, Sequence

from hearth.cloud.client import Cloud
from hearth.cloud.errors import Lacking, Refused, Unavailable
from hearth.cloud.services.neutron import ROUTERS
from hearth.resources.api import Api, Feature, Json
from hearth.resources.core.fields import canonical
from hearth.resources.core.outcomes import Blocked, Reason, Retrying
from hearth.resources.neutron.extensions import extension

ROUTES = extension("extraroute")
EDITS = Feature(Api.NETWORK, "extraroute-atomic", instead="revision-if-match")


def spelt(routes: Iterable[Json]) -> list[Json]:
    """Each route once, as Neutron spells it."""
    pairs = dict.fromkeys((canonical(route["destination"]), canonical(route["nexthop"])) for route in routes)
    return [{"destination": destination, "nexthop": nexthop} for destination, nexthop in pairs]


async def edit_routes(cloud: Cloud, router_id: str, routes: Sequence[Json], *, add: bool) -> None:
    if not routes:
        return
    if await cloud.offers(extension(EDITS.name)):
        try:
            path = ROUTERS.at(router_id, "add_extraroutes" if add else "remove_extraroutes")
            await cloud.network.put(path, {"router": {"routes": routes}})
            return
        except Unavailable as error:
            if not error.is_lone_404:  # which shows that the call does not exist
                raise
    async with cloud.shared(
        (ROUTES, router_id), asyncio.Lock
    ):  # or the Stack's writes would refuse each other
        await _rewrite(cloud, router_id, routes, add=add)


async def _rewrite(cloud: Cloud, router_id: str, routes: Sequence[Json], *, add: bool) -> None:
    router = await ROUTERS.get(cloud, router_id) or {}
    if add and not router:
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The router {router_id} no longer exists.")
    if add and not router.keys() >= {"routes", "revision_number"}:
        raise Lacking(EDITS if "routes" in router else ROUTES)
    others = [route for route in router.get("routes", ()) if spelt([route])[0] not in routes]
    if not add and others == router.get("routes", []):
        return
    body = {"router": {"routes": [*others, *routes] if add else others}}
    unchanged = f"revision_number={router['revision_number']}" if "revision_number" in router else None
    try:
        await cloud.network.call("PUT", ROUTERS.at(router_id), body=body, if_match=unchanged)
    except Refused as refusal:
        if refusal.status == 412:
            raise Retrying(f"Router {router_id} changed while its routes were being written.") from refusal
        raise
