"""Finds the port forwardings and VPN services that hold a router's links, or go along with a port."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from hearth.cloud.services.neutron import FLOATING_IPS, VPN_SERVICES
from hearth.resources.api import CloudError, Context, Holder, Json
from hearth.resources.core.refusals import as_holders
from hearth.resources.neutron import extensions


def forwardings(floating_ip: Json, keep: Callable[[Json, Json], bool] = lambda *_: True) -> list[Holder]:
    """An older Neutron lists them on their floating IP without ids."""
    return [
        Holder(
            "floating ip port forwarding",
            each["id"],
            f"{floating_ip['floating_ip_address']}:{each['external_port']}",
        )
        for each in floating_ip.get("port_forwardings", ())
        if "id" in each and keep(floating_ip, each)
    ]


async def forwardings_to(ctx: Context, port: Json, staying: Sequence[str] = ()) -> list[Holder]:
    """Those that Neutron would delete unasked if the port kept only the addresses that are `staying`."""

    def goes(_: Json, forwarding: Json) -> bool:
        return (
            forwarding["internal_port_id"] == port["id"] and forwarding["internal_ip_address"] not in staying
        )

    if not await ctx.cloud.offers(extensions.PORT_FORWARDING):
        return []
    query = {"tenant_id": port.get("tenant_id") or ctx.cloud.identity.project_id}
    listed = await FLOATING_IPS.list_if_offered(ctx.cloud, query)
    return [holder for each in listed for holder in forwardings(each, goes)]


async def vpn_services(ctx: Context, router: str, subnets: list[str] | None = None) -> list[Holder]:
    """They only explain a refusal, so they are no reason to fail."""
    with suppress(CloudError):
        if await ctx.cloud.offers(extensions.VPN):
            query = {"router_id": [router]} | ({"subnet_id": subnets} if subnets else {})
            return as_holders("vpn service", await VPN_SERVICES.list(ctx.cloud, query))
    return []
