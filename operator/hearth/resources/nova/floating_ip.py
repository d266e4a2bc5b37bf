"""A floating IP as older templates ask for one. Nova no longer has them, so it is Neutron's."""

from collections.abc import Iterable

from hearth.cloud.services.neutron import NETWORKS
from hearth.resources.api import Attribute, Blocked, Json, Props, Reason, string
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.neutron import ordering
from hearth.resources.neutron.floating_ip import FloatingIPType


class FloatingIP(FloatingIPType):
    name = "OS::Nova::FloatingIP"
    summary = "The older form of OS::Neutron::FloatingIP."
    properties = {"pool": string("The external network. By default the only one.", refers="network")}
    attributes = {
        "ip": Attribute("The address.", field="floating_ip_address"),
        "pool": Attribute("The id of the external network.", field="floating_network_id"),
    }
    renamed = {"pool": "floating_network_id"}

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        return ordering.subnets_on(peers, props.get("pool"))

    async def create(self, ctx: Context) -> Json:
        network = ctx.props.get("pool") or await only_external_network(ctx, "Name one as pool.")
        return await self.collection.create(ctx.cloud, {**self.request(ctx), "floating_network_id": network})


async def only_external_network(ctx: Context, advice: str) -> str:
    networks = await NETWORKS.list(ctx.cloud, {"router:external": "true"})
    if len(networks) != 1:
        message = f"The project sees {len(networks)} external networks, so none is the obvious one. {advice}"
        raise Blocked(Reason.REFERENCE_NOT_FOUND, message)
    return str(networks[0]["id"])
