"""Public addresses. One that is released goes back to the cloud's pool, and only an admin can ask for it."""

from collections.abc import Iterable
from ipaddress import ip_address

from hearth.cloud.services.neutron import NETWORKS, ROUTERS
from hearth.resources.api import Context, Json, Props


def as_loss(addresses: Iterable[str]) -> str:
    listed = list(addresses)
    return f"its public address{'es' if len(listed) > 1 else ''} {', '.join(listed)}" if listed else ""


def addresses_of(port: Json, field: str = "fixed_ips") -> list[str]:
    return [fixed["ip_address"] for fixed in port.get(field) or ()]


async def public_among(ctx: Context, network_id: str, addresses: list[str]) -> list[str]:
    """Those on an external network, and routable ones on a network that the Stack did not make."""
    if not addresses or ctx.owns(network_id):
        return []
    network = await NETWORKS.read(ctx.cloud, network_id) or {}
    return [each for each in addresses if network.get("router:external") or ip_address(each).is_global]


async def gateway_loss(ctx: Context, router_id: str, wanted: Props | None) -> str:
    """`wanted` is the gateway that the router is to have instead, with Neutron's names."""
    router = await ROUTERS.read(ctx.cloud, router_id) or {}
    gateway = router.get("external_gateway_info") or {}
    present = addresses_of(gateway, "external_fixed_ips")
    if wanted and wanted.get("network_id") == gateway.get("network_id"):
        asked = wanted.get("external_fixed_ips")
        kept = [fixed.get("ip_address") for fixed in asked] if isinstance(asked, list) else []
        present = [each for each in present if any(kept) and each not in kept]
    return as_loss(present)
