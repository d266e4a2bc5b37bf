"""Associates a floating IP with a port."""

from collections.abc import Iterable, Mapping, Sequence

from hearth.resources.api import Difference, Json, Props, string
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.core.fields import satisfies
from hearth.resources.neutron import ordering
from hearth.resources.neutron.association import AssociationType
from hearth.resources.neutron.floating_ip import associate, target_exclusive
from hearth.template.data.values import UNKNOWN


class FloatingIPAssociation(AssociationType):
    name = "OS::Neutron::FloatingIPAssociation"
    summary = "Associates a floating IP with a port."
    properties = {
        "floatingip_id": string("The floating IP.", required=True, refers="floating_ip", update=True),
        "port_id": string("The port.", required=True, refers="port", update=True),
        "fixed_ip_address": string(
            "Which of the port's addresses it stands for.", format="ip_addr", update=True
        ),
    }
    address, target = "floatingip_id", "port_id"

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        return ordering.routing(peers, [ordering.network_of(peers, props.get("port_id"))])

    def exclusive(self, props: Props) -> Iterable[str]:
        return [*super().exclusive(props), target_exclusive(props)]

    def sets(self, ctx: Context) -> Mapping[str, Props]:
        return {ctx.props["floatingip_id"]: {"port_id": ctx.props["port_id"], "fixed_ip_address": UNKNOWN}}

    async def associate(self, ctx: Context) -> Json:
        fields = {name: ctx.props.get(name) for name in ("port_id", "fixed_ip_address")}
        return await associate(ctx, ctx.props["floatingip_id"], fields)

    async def leads_to(self, ctx: Context, floating_ip: Json, props: Props) -> bool:
        return bool(floating_ip["port_id"] == props["port_id"])

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        wanted, actual = ctx.props.get("fixed_ip_address"), found["fixed_ip_address"]
        if differences := await super().differences(ctx, found):
            return differences
        moved = wanted and not satisfies(actual, wanted)
        return [Difference("fixed_ip_address", wanted, actual)] if moved else []
