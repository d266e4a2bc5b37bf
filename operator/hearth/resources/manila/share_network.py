"""OS::Manila::ShareNetwork. Its share servers outlast it for a while, with ports on its subnet."""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.manila import SECURITY_SERVICES, SHARE_NETWORKS, SHARES, VERSION
from hearth.cloud.services.neutron import PORTS, SUBNETS
from hearth.resources.api import (
    Attribute,
    Blocked,
    Context,
    Fault,
    Holder,
    Json,
    Props,
    Reason,
    RestType,
    Waiting,
)
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import Difference, known, list_of, string
from hearth.resources.core.spelling import empty_is_unset, unordered
from hearth.resources.manila import base

# Seconds after which a port that is still there is left for the subnet's delete to name.
_SERVERS_STOP_WITHIN = 300.0
_PLACE = ("neutron_net_id", "neutron_subnet_id")


class ShareNetwork(RestType):
    name = "OS::Manila::ShareNetwork"
    summary = "The subnet on which Manila runs the servers of a project's shares."
    collection = SHARE_NETWORKS
    kind = "share_network"
    quota = "share_networks"
    properties = {
        "name": base.NAME,
        "description": base.DESCRIPTION,
        "neutron_network": string(
            "The subnet's network.", refers="network", update=True, spelling=empty_is_unset
        ),
        "neutron_subnet": string("The subnet.", refers="subnet", update=True, spelling=empty_is_unset),
        "nova_network": string(update=True, unsupported="Nova has no networks any more. Use neutron_subnet."),
        "security_services": list_of(
            "Its security services, at most one of each type.",
            string(refers="security_service"),
            default=[],
            update=True,
            spelling=unordered,
        ),
    }
    attributes = {
        "cidr": Attribute("The subnet's range, once a share server runs."),
        "ip_version": Attribute("The subnet's IP version, once a share server runs."),
        "network_type": Attribute("How the network is carried, such as `vlan`."),
        "segmentation_id": Attribute("The network's VLAN or tunnel number."),
    }
    renamed = {"neutron_network": "neutron_net_id"}
    apart = ("nova_network", "security_services")
    cleared = {"description": "", "neutron_subnet": None}
    deletes_at_once = True

    def check(self, props: Props) -> Iterable[Fault]:
        if known(props, "neutron_network") and not props.get("neutron_subnet"):
            yield Fault("The property neutron_network needs neutron_subnet.", ("neutron_network",))

    async def create(self, ctx: Context) -> Json:
        place = await _place(ctx) if ctx.props.get("neutron_subnet") else {}
        return await SHARE_NETWORKS.create(ctx.cloud, self.request(ctx) | place)

    async def finish(self, ctx: Context, found: Json) -> None:
        await _join(ctx)

    async def update(self, ctx: Context, found: Json) -> None:
        with base.fixed_once_served(ctx):
            await super().update(ctx, found)
            if "security_services" in ctx.changed:
                await _join(ctx)

    async def changes(self, ctx: Context, found: Json) -> Json:
        fields = await super().changes(ctx, found)
        return fields if fields.keys().isdisjoint(_PLACE) else fields | await _place(ctx)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences, wanted = list(await super().differences(ctx, found)), ctx.props["security_services"]
        if wanted and not set(wanted) <= (joined := await _joined(ctx)):
            differences.append(Difference("security_services", wanted, sorted(joined)))
        return differences

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        return as_holders("share", await SHARES.list(ctx.cloud, {"share_network_id": ctx.id}))

    async def delete(self, ctx: Context) -> None:
        await super().delete(ctx)
        subnet, since = ctx.props.get("neutron_subnet", ""), ctx.data.setdefault("deleted_at", ctx.now())
        if (
            ctx.now() < since + _SERVERS_STOP_WITHIN
            and ctx.seems_leaving(subnet)
            and await _has_idle_servers(ctx, subnet)
        ):
            raise Waiting("Manila is stopping its share servers.", expected=True)


async def _place(ctx: Context) -> Json:
    """Manila needs the network with the subnet."""
    if not (subnet_id := ctx.props.get("neutron_subnet")):
        return dict.fromkeys(_PLACE)
    if (subnet := await SUBNETS.get(ctx.cloud, subnet_id)) is None:
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The subnet {subnet_id} is gone.")
    if ctx.props.get("neutron_network", "") not in ("", subnet["network_id"]):
        raise Blocked(Reason.REJECTED, f"The subnet {subnet_id} is not on the neutron_network.")
    return dict(zip(_PLACE, (subnet["network_id"], subnet_id), strict=True))


async def _joined(ctx: Context) -> set[str]:
    return {each["id"] for each in await SECURITY_SERVICES.list(ctx.cloud, {"share_network_id": ctx.id})}


async def _join(ctx: Context) -> None:
    """Only services that the template has named are taken off."""
    wanted = set(ctx.props["security_services"])
    named = wanted.union(*(props.get("security_services", ()) for props in ctx.earlier))
    joined = await _joined(ctx) if named else set()
    for action, services in (("remove", joined & named - wanted), ("add", wanted - joined)):
        for service in sorted(services):
            body = {f"{action}_security_service": {"security_service_id": service}}
            await ctx.cloud.service(SHARES.api).post(
                SHARE_NETWORKS.at(ctx.id, "action"), body, version=VERSION
            )


async def _has_idle_servers(ctx: Context, subnet: str) -> bool:
    """A port does not show which share network it serves."""
    query = {"device_owner": "manila:share", "fixed_ips": f"subnet_id={subnet}"}
    if not await PORTS.list(ctx.cloud, query):
        return False
    return all(each["neutron_subnet_id"] != subnet for each in await SHARE_NETWORKS.list(ctx.cloud))
