"""Giving IP addresses to ports. The index of the ports' `_addresses` is the record of allocations."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import Rejection, World
from hearth.sandbox.openstack.core.checks import parse_address, parse_network
from hearth.sandbox.openstack.neutron.dialect import invalid

_AUTOMATIC = ("slaac", "dhcpv6-stateless")


def is_automatic(subnet: Json) -> bool:
    """Whether hosts derive their address from their MAC."""
    return subnet["ipv6_address_mode"] in _AUTOMATIC or subnet["ipv6_ra_mode"] in _AUTOMATIC


def contains(subnet: Json, address: str) -> bool:
    return parse_address(address) in parse_network(subnet["cidr"])


def holder(world: World, subnet_id: str, address: str) -> Json | None:
    return world.ports.first("_addresses", f"{subnet_id}/{address}")


def address_fields(fixed_ips: list[Json]) -> Json:
    """A port's `fixed_ips`, with the fields through which they are searched."""
    return {
        "fixed_ips": fixed_ips,
        "_subnets": [ip["subnet_id"] for ip in fixed_ips],
        "_ips": [ip["ip_address"] for ip in fixed_ips],
        "_addresses": [f"{ip['subnet_id']}/{ip['ip_address']}" for ip in fixed_ips],
    }


def from_mac(subnet: Json, mac: str) -> Json:
    number = int(mac.replace(":", ""), 16) ^ (1 << 41)
    host = (number >> 24 << 40) | (0xFFFE << 24) | (number & 0xFFFFFF)
    return {"subnet_id": subnet["id"], "ip_address": str(parse_network(subnet["cidr"])[host])}


def assign(world: World, port: Json, asked: list[Json] | None) -> list[Json]:
    """The addresses that the port is to have. With none asked for, one of each IP version."""
    subnets = world.subnets.find("network_id", port["network_id"])
    given: list[Json] = []
    if asked is None:
        for version in (4, 6):
            if choices := [s for s in subnets if s["ip_version"] == version and not is_automatic(s)]:
                given.append(_any_of(world, port, choices, given))
        if port["device_owner"] != "network:floatingip":
            given += [from_mac(subnet, port["mac_address"]) for subnet in subnets if is_automatic(subnet)]
        return given
    for entry in sorted(asked, key=lambda entry: "ip_address" not in entry):
        subnet = _subnet_of(world, port, subnets, entry)
        if "ip_address" in entry:
            given.append(_exactly(world, port, subnet, entry["ip_address"], given))
        elif is_automatic(subnet):
            given.append(from_mac(subnet, port["mac_address"]))
        else:
            kept = [
                ip for ip in port.get("fixed_ips", ()) if ip["subnet_id"] == subnet["id"] and ip not in given
            ]
            given.append(kept[0] if kept else _any_of(world, port, [subnet], given))
    return given


def _subnet_of(world: World, port: Json, subnets: list[Json], entry: Json) -> Json:
    if "subnet_id" in entry:
        subnet = world.subnets.get(entry["subnet_id"])
        if subnet is None:
            raise Rejection(404, f"Subnet {entry['subnet_id']} could not be found.", "SubnetNotFound")
        if subnet["network_id"] != port["network_id"]:
            raise invalid(f"subnet {subnet['id']} is not on network {port['network_id']}")
        return subnet
    if "ip_address" not in entry:
        raise invalid("IP allocation requires subnet_id or ip_address")
    for subnet in subnets:
        if contains(subnet, entry["ip_address"]):
            return subnet
    raise Rejection(400, f"IP address {entry['ip_address']} is on no subnet here.", "InvalidIpForNetwork")


def _exactly(world: World, port: Json, subnet: Json, address: str, given: list[Json]) -> Json:
    network, entry = parse_network(subnet["cidr"]), {"subnet_id": subnet["id"], "ip_address": address}
    if entry in port.get("fixed_ips", ()) and entry not in given:
        return entry
    unusable = (network.network_address, network.broadcast_address) if network.version == 4 else ()
    if not contains(subnet, address) or parse_address(address) in unusable:
        raise Rejection(400, f"IP address {address} is not valid for the subnet.", "InvalidIpForSubnet")
    if is_automatic(subnet) and not port["device_owner"].startswith("network:router"):
        message = f"Subnet {subnet['id']} configures its addresses automatically."
        raise Rejection(400, message, "AllocationOnAutoAddressSubnet")
    if entry in given or holder(world, subnet["id"], address):
        message = f"IP address {address} already allocated in subnet {subnet['id']}"
        raise Rejection(409, message, "IpAddressAlreadyAllocated")
    return entry


def _any_of(world: World, port: Json, subnets: list[Json], given: list[Json]) -> Json:
    """A free address, picked at random as Neutron picks it."""
    for subnet in subnets:
        for pool in subnet["allocation_pools"]:
            start = parse_address(pool["start"])
            size = int(parse_address(pool["end"])) - int(start) + 1
            offset = world.random.randrange(size)
            for step in range(size):
                entry = {"subnet_id": subnet["id"], "ip_address": str(start + (offset + step) % size)}
                if entry not in given and not holder(world, subnet["id"], entry["ip_address"]):
                    return entry
    message = f"No more IP addresses available on network {port['network_id']}."
    raise Rejection(409, message, "IpAddressGenerationFailure")
