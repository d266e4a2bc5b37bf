"""A router. Its interfaces and routes are resources of their own, and so may its gateway be."""

from collections.abc import Iterable, Sequence
from typing import Any

from hearth.cloud.services.neutron import FLOATING_IPS, ROUTERS
from hearth.resources.api import Attribute, Conflict, Fault, Hold, Holder, InUse, Json, Props, is_known
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.core.fields import has_addresses, satisfies
from hearth.resources.core.holds import Upheaval
from hearth.resources.core.schema import boolean, known, list_of, mapping, string
from hearth.resources.core.spelling import empty_is_unset, unordered
from hearth.resources.neutron import common, holders, ordering, public, router_users
from hearth.resources.neutron.agents import HostedType
from hearth.resources.neutron.extensions import extension

GATEWAY = "external_gateway_info"
_FIXED_IP = {
    "subnet": string("The subnet to take an address from.", refers="subnet"),
    "ip_address": string("The address.", format="ip_addr"),
}
_GATEWAY = {
    "network": string("The external network.", required=True, refers="network", update=True),
    "enable_snat": boolean(
        "Whether it translates outgoing addresses. Needs an admin.",
        update=True,
        needs=[extension("ext-gw-mode")],
    ),
    "external_fixed_ips": list_of(
        "The gateway's addresses.", mapping(fields=_FIXED_IP), update=True, spelling=empty_is_unset
    ),
}


class Router(HostedType):
    name = "OS::Neutron::Router"
    summary = "A router between subnets, with an optional gateway to an external network."
    quota = "router"
    collection = ROUTERS
    kind = "router"
    properties = {
        "name": common.NAME,
        GATEWAY: mapping("Its way out.", _GATEWAY, update=True),
        "admin_state_up": common.ADMIN_STATE_UP,
        "distributed": boolean(
            "Whether it runs on every compute host. Needs an admin.", needs=[extension("dvr")]
        ),
        "ha": boolean("Whether it has standby copies. Needs an admin.", needs=[extension("l3-ha")]),
        "l3_agent_ids": list_of(
            "The L3 agents to host it. Needs an admin.", string(), update=True, spelling=unordered
        ),
        "l3_agent_id": string("The older way to name one L3 agent.", update=True),
        "availability_zone_hints": list_of(
            "The zones in which it may run.",
            update=True,
            needs=[extension("router_availability_zone")],
            spelling=common.set_or_unset,
        ),
        "tags": common.TAGS,
        "tenant_id": common.TENANT_ID,
        "value_specs": common.VALUE_SPECS,
    }
    attributes = {**common.BASIC_ATTRIBUTES, GATEWAY: Attribute("Its gateway's network and addresses.")}
    agent_kind = "l3"
    apart = ("l3_agent_ids", "l3_agent_id")
    cleared = {GATEWAY: None}

    def check(self, props: Props) -> Iterable[Fault]:
        yield from super().check(props)
        yield from common.at_most_one(props, "l3_agent_ids", "l3_agent_id")
        for other in ("ha", *self.apart):
            yield from common.at_most_one(props, "distributed", other)
        if len(known(props, "l3_agent_ids") or ()) > 1 and not props.get("ha"):
            yield Fault("Property l3_agent_ids can name several agents only with ha.", ("l3_agent_ids",))

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        return ordering.subnets_on(peers, (known(props, GATEWAY) or {}).get("network"))

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        gateway = (wanted or {}).get(GATEWAY)
        if GATEWAY not in ctx.props or gateway == ctx.props[GATEWAY]:
            return ""
        if not gateway and ctx.planned(holders.gateway_id(ctx.id, ctx.props[GATEWAY]["network"])):
            return ""
        instead = self.wanted({GATEWAY: gateway})[GATEWAY] if gateway and is_known(gateway) else None
        return await public.gateway_loss(ctx, ctx.id, instead)

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        old, new = (known(props or {}, GATEWAY) or {} for props in (ctx.props, wanted))
        if not (wanted and old) or old["network"] == new.get("network"):
            return Upheaval()
        is_apart = not new and ctx.planned(holders.gateway_id(ctx.id, old["network"]))
        return Upheaval(held_by=() if is_apart else await floating_ips_through(ctx, ctx.id))

    def exclusive(self, props: Props) -> Iterable[str]:
        gateway = props.get(GATEWAY, {})
        return common.address_exclusives(gateway.get("network"), gateway.get("external_fixed_ips", ()))

    def wanted(self, props: Props) -> Props:
        wanted = super().wanted(props)
        if gateway := wanted.get(GATEWAY):  # policy keeps even an empty list of addresses for admins
            addresses = [entry for entry in gateway.pop("external_fixed_ips", ()) if entry]
            gateway |= {"external_fixed_ips": addresses} if addresses else {}
        return wanted

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        if name != GATEWAY or not (actual and wanted):
            return super().matches(name, actual, wanted)
        rest = dict(wanted)
        addresses = rest.pop("external_fixed_ips", None)
        return satisfies(actual, rest) and (
            not addresses or has_addresses(actual["external_fixed_ips"], addresses)
        )

    async def changes(self, ctx: Context, found: Json) -> Json:
        fields = await super().changes(ctx, found)
        if found.get(GATEWAY) and fields.get(GATEWAY, True) is None:
            apart = holders.gateway_id(ctx.id, found[GATEWAY]["network_id"])
            if ctx.planned(apart) or (ctx.sibling(apart) and not ctx.leaving(apart)):
                del fields[GATEWAY]
        return fields

    async def write(self, ctx: Context, fields: Json) -> Json:
        try:
            return await super().write(ctx, fields)
        except Conflict as refusal:
            if GATEWAY in ctx.changed and (floating := await floating_ips_through(ctx, ctx.id)):
                raise InUse(floating) from refusal
            raise

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        """A floating IP may have a way back if its port is about to get other addresses."""
        found = await FLOATING_IPS.read(ctx.cloud, holder.id) if holder.type == "floating ip" else None
        port = ctx.sibling(found["port_id"]) if found and found["port_id"] else None
        planned = port and ctx.planned(port.id)
        moves = port and planned and planned.get("fixed_ips") != port.props.get("fixed_ips")
        return holders.hold_of(holder, f"router:{ctx.id}", for_good=not moves)

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        interfaces = await holders.ports(ctx, {"device_id": ctx.id, "device_owner": holders.INTERFACE_OWNERS})
        return interfaces or await floating_ips_through(ctx, ctx.id)


async def floating_ips_through(ctx: Context, router: str) -> list[Holder]:
    """With all else that needs the router's gateway."""
    listed = await FLOATING_IPS.list(ctx.cloud, {"router_id": router})
    using = [
        user for each in listed for user in router_users.forwardings(each) or holders.floating_ips([each])
    ]
    return using + await router_users.vpn_services(ctx, router)
