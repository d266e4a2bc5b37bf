"""All that goes when a load balancer is deleted with a cascade, and whether that may be done.

Deleting children one by one needs a healthy load balancer at every step, so a cascade is preferred. But it
takes along whatever is there, so it is used only when all of that is the Stack's own and is leaving.
"""

from collections.abc import Sequence

from hearth.cloud.services.neutron import FLOATING_IPS
from hearth.cloud.services.octavia import L7_POLICIES, LISTENERS, LOAD_BALANCERS, POOLS
from hearth.resources.api import Context, Holder, Json
from hearth.resources.neutron.holders import floating_ips
from hearth.resources.octavia.objects import fetch, ids

LISTENER = "loadbalancer listener"
POOL = "loadbalancer pool"
POLICY = "loadbalancer l7policy"


def below_balancer(balancer: Json) -> list[Holder]:
    return [*_holders(LISTENER, balancer, "listeners"), *_holders(POOL, balancer, "pools")]


def below_listener(listener: Json) -> list[Holder]:
    return _holders(POLICY, listener, "l7policies")


def below_pool(pool: Json) -> list[Holder]:
    monitor = pool.get("healthmonitor_id")
    members = _holders("loadbalancer member", pool, "members", Holder(POOL, pool["id"]))
    return members + ([Holder("loadbalancer healthmonitor", monitor)] if monitor else [])


def below_policy(policy: Json) -> list[Holder]:
    return _holders("loadbalancer l7rule", policy, "rules", Holder(POLICY, policy["id"]))


_CHILDREN = {
    LISTENER: (LISTENERS, below_listener),
    POOL: (POOLS, below_pool),
    POLICY: (L7_POLICIES, below_policy),
}


async def descendants(ctx: Context, balancer: Json) -> list[Holder]:
    found, pending = [], below_balancer(balancer)
    while pending:
        found.append(holder := pending.pop(0))
        if holder.type in _CHILDREN:
            collection, below = _CHILDREN[holder.type]
            if child := await fetch(ctx.cloud, collection, holder.id):
                pending += below(child)
    return found


async def addresses(ctx: Context, balancer: Json) -> list[Holder]:
    """The floating IPs that deleting the load balancer would cut off."""
    port = balancer.get("vip_port_id")
    listed = await FLOATING_IPS.list(ctx.cloud, {"port_id": port}) if port else []
    return floating_ips(each for each in listed if each["port_id"] == port)


async def cascade(ctx: Context, balancer: Json, *, in_order: bool) -> Sequence[Holder] | None:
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
    await LOAD_BALANCERS.delete(ctx.cloud, balancer["id"], {"cascade": "true"})
    return None


async def _staying(ctx: Context, balancer: Json, children: Sequence[Holder]) -> list[Holder]:
    return [each for each in (*children, *await addresses(ctx, balancer)) if not ctx.leaving(each.id)]


def _holders(kind: str, found: Json, field: str, behind: Holder | None = None) -> list[Holder]:
    return [Holder(kind, object_id, behind=behind) for object_id in ids(found, field)]
