"""A port forwarding. Neutron deletes it unasked when its port goes, or loses the address."""

from collections.abc import Iterable, Sequence

from hearth.cloud.errors import Unavailable
from hearth.cloud.services.neutron import FLOATING_IPS, port_forwardings
from hearth.resources.api import Collection, Context, Hold, Holder, Json, LetGo, Props, integer, string
from hearth.resources.core.base import Listing
from hearth.resources.core.context import Peer, Peers
from hearth.resources.core.fields import canonical
from hearth.resources.neutron import extensions, holders, ordering, router_users
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension

_PROTOCOLS = ("tcp", "udp", "icmp", "icmp6", "sctp", "dccp")
_PORT_NUMBER = {"minimum": 1, "maximum": 65535, "update": True}
_OUTSIDE = ("protocol", "external_port")
_INSIDE = ("protocol", "internal_port_id", "internal_ip_address", "internal_port")


class FloatingIPPortForward(NeutronType):
    name = "OS::Neutron::FloatingIPPortForward"
    summary = "Forwards one TCP or UDP port of a floating IP to an address of a Neutron port."
    needs = [extensions.PORT_FORWARDING, extension("floating-ip-port-forwarding-description")]
    carries_marker = True
    taggable = False
    is_link = True
    lets_go = dict.fromkeys(
        ("forward", "port", "router", "router-gateway", "router-interface"),
        LetGo("stops forwarding for a while"),
    )
    properties = {
        "floating_ip": string(
            "The floating IP, by its id or its address.", required=True, refers="floating_ip"
        ),
        "protocol": string("The protocol.", required=True, allowed=_PROTOCOLS, update=True),
        "external_port": integer("The port number on the floating IP.", required=True, **_PORT_NUMBER),
        "internal_port": string("The Neutron port to forward to.", required=True, refers="port", update=True),
        "internal_ip_address": string(
            "Which of that port's addresses.", required=True, format="ip_addr", update=True
        ),
        "internal_port_number": integer("The port number there. By default `external_port`.", **_PORT_NUMBER),
    }
    apart = ("floating_ip",)
    renamed = {"internal_port_number": "internal_port"}

    def objects(self, ctx: Context) -> Collection:
        return port_forwardings(ctx.props["floating_ip"])

    def wanted(self, props: Props) -> Props:
        return super().wanted({"internal_port_number": props.get("external_port"), **props})

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        yield from ordering.routing(peers, [ordering.network_of(peers, props.get("internal_port"))])

    def exclusive(self, props: Props) -> Iterable[str]:
        fields = self._fields(self.wanted(props))
        yield f"forward:{props['floating_ip']}:{_end(fields, _OUTSIDE)}"
        yield f"forward:{_end(fields, _INSIDE)}"

    async def changes(self, ctx: Context, found: Json) -> Json:
        """Neutron checks a change against only those other fields that come with it."""
        fields = self._fields(self.wanted(ctx.props))
        return {} if all(_end(found, end) == _end(fields, end) for end in (_OUTSIDE, _INSIDE)) else fields

    async def find(self, ctx: Context) -> Sequence[Json]:
        return await super().find(ctx) if await FLOATING_IPS.read(ctx.cloud, ctx.props["floating_ip"]) else ()

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        if await FLOATING_IPS.read(ctx.cloud, ctx.props["floating_ip"]) is None:
            return None
        return await self.objects(ctx).get(ctx.cloud, ctx.id)

    async def delete(self, ctx: Context) -> None:
        try:
            await super().delete(ctx)
        except Unavailable as error:  # when the floating IP is gone, the 404 may name that instead
            if error.status != 404 or await self.read(ctx):
                raise

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        fields, floating_ips = self._fields(self.wanted(ctx.props)), await FLOATING_IPS.list(ctx.cloud)

        def collides(floating_ip: Json, other: Json) -> bool:
            ends = (_INSIDE, _OUTSIDE) if floating_ip["id"] == ctx.props["floating_ip"] else (_INSIDE,)
            return other["id"] != ctx.id and any(_end(other, end) == _end(fields, end) for end in ends)

        # Neither end can have a whole floating IP's association too.
        whole = [each for each in floating_ips if each["port_id"] == ctx.props["internal_port"]]
        whole += [each for each in floating_ips if each["port_id"] and each["id"] == ctx.props["floating_ip"]]
        rivals = [rival for each in floating_ips for rival in router_users.forwardings(each, collides)]
        return rivals + holders.floating_ips(whole)

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        return holders.hold_of(holder, f"forward:{holder.id}", for_good=True)

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        forwarding = [each["id"] for each in await listing(FLOATING_IPS) if each.get("port_forwardings")]
        return [
            (found, {"floating_ip": each})
            for each in forwarding
            for found in await listing(port_forwardings(each))
        ]


def _end(fields: Json, names: Sequence[str]) -> str:
    return ":".join(canonical(fields.get(name)) for name in names)
