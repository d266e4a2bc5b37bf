"""A subnet pool. Neutron merges neighbouring prefixes, and lets them grow but never shrink."""

from collections.abc import Iterable, Sequence
from ipaddress import collapse_addresses, ip_network
from itertools import pairwise
from typing import Any

from hearth.cloud.services.neutron import SUBNET_POOLS, SUBNETS
from hearth.resources.api import Context, Fault, Holder, Json, Refused, is_known
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import Effect, Props, boolean, integer, known, list_of, string
from hearth.resources.neutron import common
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension

_LENGTHS = ("min_prefixlen", "default_prefixlen", "max_prefixlen")


class SubnetPool(NeutronType):
    name = "OS::Neutron::SubnetPool"
    summary = "Prefixes from which subnets take their addresses."
    quota = "subnetpool"
    collection = SUBNET_POOLS
    kind = "subnet_pool"
    properties = {
        "name": common.NAME,
        "prefixes": list_of(
            "Its addresses. An update can only add some.",
            string(format="net_cidr"),
            required=True,
            minimum=1,
            update=True,
            spelling=lambda prefixes: sorted(map(str, _merged(prefixes))),
        ),
        "min_prefixlen": integer("The shortest prefix that a subnet may take.", minimum=0, update=True),
        "default_prefixlen": integer("The length for a subnet that asks for none.", minimum=0, update=True),
        "max_prefixlen": integer("The longest prefix that a subnet may take.", minimum=0, update=True),
        "default_quota": integer(
            "How much one project may take: addresses, or /64s.", minimum=0, update=True
        ),
        "address_scope": string(
            "The address scope that it is in.",
            refers="address_scope",
            update=True,
            needs=[extension("address-scope")],
        ),
        "is_default": boolean(
            "Makes it the cloud's default pool. Needs an admin.", default=False, update=True
        ),
        "shared": boolean("Lets every project use it. Needs an admin.", default=False),
        "tags": common.TAGS,
        "tenant_id": common.TENANT_ID,
    }
    cleared = {"address_scope": None}

    def check(self, props: Props) -> Iterable[Fault]:
        for shorter, longer in pairwise(name for name in _LENGTHS if known(props, name)):
            if props[shorter] > props[longer]:
                yield Fault(f"Property {shorter} cannot exceed {longer}.", (shorter,))

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        comparable = name == "prefixes" and is_known(new[name])
        if comparable and _merged(old[name] + new[name]) != _merged(new[name]):
            return Effect.REFUSE
        return super().effect(name, old, new)

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        if name == "prefixes":
            return _merged(actual) == _merged(wanted)
        return super().matches(name, actual, wanted)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        """The pools of one address scope cannot overlap."""
        if not (scope := ctx.props.get("address_scope")):
            return ()
        own = [ip_network(prefix, strict=False) for prefix in ctx.props["prefixes"]]

        def overlaps(other: Json) -> bool:
            blocks = map(ip_network, other["prefixes"] if other["id"] != ctx.id else ())
            return any(block.overlaps(mine) for block in blocks for mine in own)

        others = await SUBNET_POOLS.list(ctx.cloud, {"address_scope_id": scope})
        return as_holders("subnet pool", filter(overlaps, others))

    def means_in_use(self, refusal: Refused) -> bool:
        return "has existing allocations" in str(refusal)  # a 400, like any other mistake

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        return as_holders("subnet", await SUBNETS.list(ctx.cloud, {"subnetpool_id": ctx.id}))


def _merged(prefixes: Iterable[str]) -> set[object]:
    blocks: list[Any] = [ip_network(prefix, strict=False) for prefix in prefixes]
    return {
        whole for version in (4, 6) for whole in collapse_addresses(b for b in blocks if b.version == version)
    }
