"""A server's attributes, in the shapes that Heat gives them."""

import ipaddress
from typing import Any

from hearth.cloud.errors import CloudError, NotSent
from hearth.cloud.services.neutron import FLOATING_IPS, NETWORKS, SUBNETS
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Context, Json, unmarked
from hearth.resources.nova.server.interfaces import bound_ports
from hearth.resources.nova.server.networks import wanted_ports
from hearth.resources.signals import polling

_CONSOLES = {
    "novnc": "vnc",
    "xvpvnc": "vnc",
    "spice-html5": "spice",
    "rdp-html5": "rdp",
    "serial": "serial",
    "webmks": "mks",
}


def _plain_addresses(found: Json) -> dict[str, list[str]]:
    return {
        name: [entry["addr"] for entry in listed] for name, listed in (found.get("addresses") or {}).items()
    }


async def first_address(ctx: Context, found: Json) -> str:
    """From the network whose name sorts last, which is what templates have always been given."""
    by_name = {name: listed for name, listed in _plain_addresses(found).items() if listed}
    return by_name[max(by_name)][0] if by_name else ""


async def networks(ctx: Context, found: Json) -> Json:
    by_name = _plain_addresses(found)
    by_id: dict[str, list[str]] = {}
    ports = {port["mac_address"]: port["network_id"] for port in await bound_ports(ctx)} if by_name else {}
    for listed in (found.get("addresses") or {}).values():
        for entry in listed:
            if network_id := ports.get(entry.get("OS-EXT-IPS-MAC:mac_addr")):
                by_id.setdefault(network_id, []).append(entry["addr"])
    return by_name | by_id


async def addresses(ctx: Context, found: Json) -> Json:
    order = list(wanted_ports(ctx))
    ports = sorted(await bound_ports(ctx), key=lambda port: [*order, port["id"]].index(port["id"]))
    query = {"port_id": [port["id"] for port in ports]}
    floating = await FLOATING_IPS.list_if_offered(ctx.cloud, query) if ports else []
    result: dict[str, list[Json]] = {}
    for port in ports:
        network = await NETWORKS.read(ctx.cloud, port["network_id"])
        subnets = [await SUBNETS.read(ctx.cloud, address["subnet_id"]) for address in port["fixed_ips"]]
        detail = {
            "network": unmarked(network) if network else None,
            "subnets": [unmarked(subnet) for subnet in subnets if subnet],
        }
        listed = []
        for fixed in (address["ip_address"] for address in port["fixed_ips"]):
            listed += [
                _entry(port, address["floating_ip_address"], "floating")
                for address in floating
                if (address["port_id"], address["fixed_ip_address"]) == (port["id"], fixed)
            ]
            listed.append(_entry(port, fixed, "fixed") | detail)
        for key in ([network["name"]] if network else []) + [port["network_id"]]:
            result.setdefault(key, []).extend(listed)
    return result


def _entry(port: Json, address: str, kind: str) -> Json:
    return {
        "addr": address,
        "version": ipaddress.ip_address(address).version,
        "port": port["id"] if kind == "fixed" else None,
        "OS-EXT-IPS:type": kind,
        "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
    }


async def console_urls(ctx: Context, found: Json) -> Json:
    """Each call makes a token, so they are asked for once. A cloud offers only some of the kinds."""
    if "consoles" not in ctx.data:
        ctx.data["consoles"] = {kind: await _console(ctx, kind) for kind in _CONSOLES}
    consoles: Json = ctx.data["consoles"]
    return consoles


async def _console(ctx: Context, kind: str) -> str:
    body = {"remote_console": {"protocol": _CONSOLES[kind], "type": kind}}
    try:
        reply = await ctx.cloud.compute.post(SERVERS.at(ctx.id, "remote-consoles"), body, version="2.8")
    except CloudError as error:
        if isinstance(error, NotSent) or not 400 <= error.status <= 501:
            raise
        return f"No {kind} console: {error.detail}"
    return str(reply["remote_console"]["url"])


async def os_collect_config(ctx: Context, found: Json) -> Any:
    return await polling.agent_settings(ctx)


COMPUTED = {
    resolve.__name__: resolve
    for resolve in (first_address, networks, addresses, console_urls, os_collect_config)
}
