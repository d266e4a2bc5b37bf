"""A floating IP. Without `port_id` it leaves its association to others."""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.neutron import FLOATING_IPS
from hearth.resources.api import Fault, Hold, Holder, Json, LetGo, Refused, marker_of
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.core.holds import details
from hearth.resources.core.refusals import naming_rivals
from hearth.resources.core.schema import Attribute, Props, known, mapping, string
from hearth.resources.core.spelling import any_case
from hearth.resources.neutron import common, extensions, holders, ordering, public, router_users
from hearth.resources.neutron.base import NeutronType

_TARGET = ("port_id", "fixed_ip_address")


class FloatingIPType(NeutronType):
    """What Neutron's and Nova's floating IP types share."""

    collection = FLOATING_IPS
    kind = "floating_ip"
    quota = "floatingip"

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        found = None if wanted else await self.read(ctx)
        return public.as_loss([found["floating_ip_address"]] if found else [])

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        return router_users.forwardings(await self.read(ctx) or {})

    async def target(self, ctx: Context) -> Json | None:
        """The association that its own properties ask for."""
        return {name: ctx.props.get(name) for name in _TARGET} if "port_id" in ctx.props else None

    async def write(self, ctx: Context, fields: Json) -> Json:
        try:
            return await super().write(ctx, fields)
        except Refused as refusal:
            # On a port with several addresses, Neutron changes nothing unless it is told again which.
            may_be_that = refusal.status == 400 and "port_id" not in fields
            found = await FLOATING_IPS.get(ctx.cloud, ctx.id) if may_be_that else None
            if not (found and found["port_id"]):
                raise
            return await super().write(ctx, {name: found[name] for name in _TARGET} | fields)

    async def unmark(self, ctx: Context, found: Json) -> None:
        # Once let go it is foreign, and would hold the port that the Stack is about to delete.
        if marker_of(found) and found["port_id"] and ctx.leaving(found["port_id"]):
            await disassociate(ctx, ctx.id)
        await super().unmark(ctx, found)


class FloatingIP(FloatingIPType):
    name = "OS::Neutron::FloatingIP"
    summary = "An address on an external network, which can stand for a port's own."
    properties = {
        "floating_network": string(
            "The external network.", required=True, refers="network", aliases=["floating_network_id"]
        ),
        "floating_subnet": string("The subnet to take the address from.", refers="subnet"),
        "floating_ip_address": string("The address. Choosing it needs an admin.", format="ip_addr"),
        "port_id": string("The port to associate it with.", refers="port", update=True),
        "fixed_ip_address": string(
            "Which of the port's addresses it stands for.", format="ip_addr", update=True
        ),
        "dns_name": string(
            "Its host name in external DNS.",
            format="rel_dns_name",
            update=True,
            needs=[extensions.DNS],
            spelling=any_case,
        ),
        "dns_domain": string(
            "The domain of that name.",
            format="dns_domain",
            update=True,
            needs=[extensions.DNS],
            spelling=any_case,
        ),
        "value_specs": mapping(common.VALUE_SPECS.doc, default={}),
    }
    attributes = {
        "floating_ip_address": Attribute("The address."),
        "floating_network_id": Attribute("The id of the external network.", follows=("floating_network",)),
        "port_id": Attribute("The id of the port that it is associated with."),
        "fixed_ip_address": Attribute("The address that it stands for.", follows=_TARGET),
        "router_id": Attribute("The id of the router that serves it.", follows=_TARGET),
        "tenant_id": Attribute("The project that owns it."),
    }
    lets_go = holders.disassociating("port_id")
    unsettles = ("port_id",)
    renamed = {"floating_subnet": "subnet_id"}
    cleared = {"port_id": None, "dns_name": "", "dns_domain": ""}

    def check(self, props: Props) -> Iterable[Fault]:
        yield from super().check(props)
        if known(props, "fixed_ip_address") and "port_id" not in props:
            yield Fault("Property fixed_ip_address needs port_id.", ("fixed_ip_address",))

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        yield from ordering.way_out(peers, props.get("floating_network"))
        if "port_id" in props:
            yield from ordering.routing(peers, [ordering.network_of(peers, props["port_id"])])

    def exclusive(self, props: Props) -> Iterable[str]:
        if address := props.get("floating_ip_address"):
            yield from common.address_exclusives(props["floating_network"], [{"ip_address": address}])
        if "port_id" in props:
            yield target_exclusive(props)

    async def changes(self, ctx: Context, found: Json) -> Json:
        fields = await super().changes(ctx, found)
        if fields.keys() & set(_TARGET):  # Neutron reads the two together
            fields |= {name: ctx.props.get(name) for name in _TARGET}
        return fields

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        return await rivals_for(ctx, ctx.id, ctx.props)

    def letting_go(self, props: Props, hold: str) -> LetGo | None:
        return super().letting_go(props, hold) if "port_id" in props else None

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        return holders.hold_of(holder, "", for_good=True)

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        if details(wanted, "ip"):
            return False
        port = (await self.read(ctx) or {}).get("port_id")
        targets = [each.partition(":")[0] for each in details(wanted, "floating-target")]
        if port and (port in targets or details(wanted, "floating")):
            await disassociate(ctx, ctx.id)
        return True


def target_exclusive(props: Props) -> str:
    return f"floating-target:{props['port_id']}:{props.get('fixed_ip_address', '')}"


async def rivals_for(ctx: Context, floating_ip: str, target: Json) -> list[Holder]:
    """The other floating IPs that stand for a port's address."""
    query = {name: target[name] for name in _TARGET if target.get(name)}
    others = await FLOATING_IPS.list(ctx.cloud, query) if "port_id" in query else []
    return holders.floating_ips(other for other in others if other["id"] != floating_ip)


async def associate(ctx: Context, floating_ip: str, target: Json) -> Json:
    async with naming_rivals(lambda: rivals_for(ctx, floating_ip, target)):
        return await FLOATING_IPS.update(ctx.cloud, floating_ip, target)


async def disassociate(ctx: Context, floating_ip: str) -> None:
    await FLOATING_IPS.update(ctx.cloud, floating_ip, {"port_id": None})
