"""All that goes when a load balancer is deleted with a cascade, and whether that may be done.

Deleting children one by one needs a healthy load balancer at every step, so a cascade is preferred. But it
takes along whatever is there, so it is used only when all of that is the Stack's own and is leaving.
"""

from collections.abc import Sequence

from hearth.cloud.errors import Unsupported
from hearth.cloud.services.neutron import FLOATING_IPS
from hearth.cloud.services.octavia import L7_POLICIES, LISTENERS, LOAD_BALANCERS, POOLS
from hearth.resources.api import Context, Holder, Json
from hearth.resources.neutron.holders import floating_ips
from hearth.resources.octavia.objects import fetch, ids
from hearth.resources.octavia.turns import Turns

LISTENER = "loadbalancer listener"
POOL = "loadbalancer pool"
POLICY = "loadbalancer l7policy"
_PARENTS = {LISTENER: LISTENERS, POOL: POOLS, POLICY: L7_POLICIES}


def below_balancer(balancer: Json) -> list[Holder]:
    return [*_holders(LISTENER, balancer, "listeners"), *_holders(POOL, balancer, "pools")]


def below(child: Json) -> list[Holder]:
    """What hangs from a listener, a pool or an L7 policy."""
    monitor = child.get("healthmonitor_id")
    return [
        *_holders(POLICY, child, "l7policies"),
        *_holders("loadbalancer l7rule", child, "rules", Holder(POLICY, child["id"])),
        *_holders("loadbalancer member", child, "members", Holder(POOL, child["id"])),
        *([Holder("loadbalancer healthmonitor", monitor)] if monitor else []),
    ]


async def descendants(ctx: Context, balancer: Json) -> list[Holder]:
    found, pending = [], below_balancer(balancer)
    while pending:
        found.append(holder := pending.pop(0))
        if holder.type in _PARENTS and (child := await fetch(ctx.cloud, _PARENTS[holder.type], holder.id)):
            pending += below(child)
    return found


async def addresses(ctx: Context, balancer: Json) -> list[Holder]:
    """The floating IPs that deleting the load balancer would cut off."""
    port = balancer.get("vip_port_id")
    listed = await FLOATING_IPS.list_if_offered(ctx.cloud, {"port_id": port}) if port else []
    return floating_ips(each for each in listed if each["port_id"] == port)


async def cascade(ctx: Context, turns: Turns, balancer: Json, *, in_order: bool) -> Sequence[Holder] | None:
    """Delete the whole load balancer if that may be done. Otherwise give what stays, which may be nothing."""
    children = await descendants(ctx, balancer)
    if staying := await _staying(ctx, balancer, children):
        return staying
    family = [balancer["id"], *(child.id for child in children)]
    if not await ctx.take_along(family, in_order=in_order):
        return ()
    # That waited for the ledger, so the last look comes after it.
    again = await fetch(ctx.cloud, LOAD_BALANCERS, balancer["id"])
    if again and (staying := await _staying(ctx, again, await descendants(ctx, again))):
        ctx.take_back(family)
        return staying
    try:
        await LOAD_BALANCERS.delete(ctx.cloud, balancer["id"], {"cascade": "true"})
    except Unsupported:
        ctx.take_back(family)
        turns.can_cascade = False
        return ()
    return None


async def _staying(ctx: Context, balancer: Json, children: Sequence[Holder]) -> list[Holder]:
    return [each for each in (*children, *await addresses(ctx, balancer)) if not ctx.leaving(each.id)]


def _holders(kind: str, found: Json, field: str, behind: Holder | None = None) -> list[Holder]:
    return [Holder(kind, object_id, behind=behind) for object_id in ids(found, field)]
