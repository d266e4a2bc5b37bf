"""Associates a floating IP with a server, as older templates do. Neutron does the work."""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.neutron import PORTS
from hearth.resources.api import Blocked, Difference, Json, NotFound, Props, Reason, string
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.neutron import ordering
from hearth.resources.neutron.association import AssociationType, serves_another
from hearth.resources.neutron.floating_ip import associate


class FloatingIPAssociation(AssociationType):
    name = "OS::Nova::FloatingIPAssociation"
    summary = "Associates a floating IP with a server's first IPv4 address that a router can reach."
    properties = {
        "floating_ip": string("The floating IP.", required=True, refers="floating_ip", update=True),
        "server_id": string("The server.", required=True, refers="server", update=True),
    }
    address, target = "floating_ip", "server_id"

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        return ordering.routing(peers, [None])

    def about(self, props: Props) -> str:
        return str(props.get("server_id", ""))

    async def associate(self, ctx: Context) -> Json:
        problem: Exception = Blocked(Reason.REJECTED, "The server has no IPv4 address.", final=False)
        for target in await server_addresses(ctx):
            try:
                return await associate(ctx, ctx.props["floating_ip"], target)
            except NotFound as error:
                if error.kind != "ExternalGatewayForFloatingIPNotFound":
                    raise
                problem = error
        raise problem

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        return ()

    async def leads_to(self, ctx: Context, floating_ip: Json, props: Props) -> bool:
        port = floating_ip["port_id"] and await PORTS.read(ctx.cloud, floating_ip["port_id"])
        return bool(port and port["device_id"] == props["server_id"])

    async def has_pointed(self, ctx: Context, floating_ip: Json, props: Props) -> bool:
        """The server may have given that port up since."""
        if await self.leads_to(ctx, floating_ip, props):
            return True
        port_id = floating_ip["port_id"]
        port = (
            "port_id" not in props and port_id and ctx.owns(port_id) and await PORTS.read(ctx.cloud, port_id)
        )
        is_unplugged = port and not port["device_id"]
        return bool(is_unplugged and not await serves_another(ctx, floating_ip["id"], floating_ip))


async def server_addresses(ctx: Context) -> list[Json]:
    """In the order of the template's networks where that is known, and otherwise the oldest first."""
    server = ctx.sibling(ctx.props["server_id"])
    order = {port: place for place, port in enumerate(server.parts.values())} if server else {}
    ports = await PORTS.list(ctx.cloud, {"device_id": ctx.props["server_id"]})
    ports.sort(key=lambda port: (order.get(port["id"], len(order)), port.get("created_at", "")))
    return [
        {"port_id": port["id"], "fixed_ip_address": fixed["ip_address"]}
        for port in ports
        for fixed in port["fixed_ips"]
        if ":" not in fixed["ip_address"]
    ]
