"""Subnets."""

import ipaddress
from itertools import pairwise
from typing import Any

from hearth.cloud.wire import Api, Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.checks import parse_address, parse_network
from hearth.sandbox.openstack.core.rejections import forbidden
from hearth.sandbox.openstack.neutron.addresses import address_fields, from_mac, holder, is_automatic
from hearth.sandbox.openstack.neutron.dialect import (
    DESCRIBED,
    ENABLED,
    NeutronCollection,
    bad_request,
    in_stored_order,
    invalid,
    shared_with,
)
from hearth.sandbox.openstack.neutron.networks import NETWORKS, SELF_REMOVING
from hearth.sandbox.openstack.neutron.subnet_pools import SUBNET_POOLS, allocate_prefix, ip_version


def _destination(value: Any) -> str:
    return str(ipaddress.ip_network(checks.cidr(value)))


_route = checks.record({"destination": _destination, "nexthop": checks.address}, ("destination", "nexthop"))
route_list = in_stored_order(checks.list_of(_route, unique=True, nullable=True))
_pool = checks.record({"start": checks.address, "end": checks.address}, ("start", "end"))
_MODE = Field(checks.one_of(None, "slaac", "dhcpv6-stateful", "dhcpv6-stateless"), None, put=False)


class Subnets(NeutronCollection):
    path, singular, plural = "/subnets", "subnet", "subnets"
    label, missing, stored_in = "Subnet", "SubnetNotFound", "subnets"
    bulk = True
    indexed = ("network_id", "subnetpool_id", "cidr")
    fields = {
        **DESCRIBED,
        "network_id": Field(checks.uuid, REQUIRED, put=False),
        "ip_version": Field(ip_version, REQUIRED, put=False),
        "cidr": Field(checks.optional(checks.cidr), None, put=False),
        "subnetpool_id": Field(checks.optional(checks.uuid), None, put=False),
        "segment_id": Field(checks.optional(checks.uuid), None, put=False, admin=True),
        "prefixlen": Field(checks.integer(0, 128), put=False),
        "gateway_ip": Field(checks.optional(checks.address)),
        "allocation_pools": Field(in_stored_order(checks.list_of(_pool, nullable=True))),
        "dns_nameservers": Field(checks.list_of(checks.address, 5, unique=True, nullable=True), []),
        "host_routes": Field(route_list, []),
        "enable_dhcp": ENABLED,
        "ipv6_ra_mode": _MODE,
        "ipv6_address_mode": _MODE,
        "service_types": Field(checks.list_of(checks.string), []),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        if call.owns(row):
            return True
        network, actions = {"id": row["network_id"]}, ("access_as_shared", "access_as_external")
        return any(shared_with(call.world, network, call.user.project_id, action) for action in actions)

    def prepare(self, call: ApiCall, row: Json) -> None:
        world = call.world
        if not call.owns(NETWORKS.get(call, row["network_id"])):
            raise forbidden(Api.NETWORK, "create_subnet")
        prefix = parse_network(self._prefix(call, row))
        row.update(cidr=str(prefix), revision_number=0)
        if prefix.version != row["ip_version"]:
            raise invalid(f"cidr {prefix} does not match the ip_version")
        _check_modes(row)
        if (
            row["segment_id"]
            and (world.segments.get(row["segment_id"]) or {}).get("network_id") != row["network_id"]
        ):
            raise Rejection(
                400, f"Segment {row['segment_id']} is not on that network.", "NetworkIdsDontMatch"
            )
        for other in world.subnets.find("network_id", row["network_id"]):
            if bool(other.get("segment_id")) != bool(row["segment_id"]):
                message = "All of a network's subnets must have segments, or none."
                raise Rejection(400, message, "SubnetsNotAllAssociatedWithSegments")
            if parse_network(other["cidr"]).overlaps(prefix):
                raise invalid(f"cidr {prefix} overlaps with another subnet of network {row['network_id']}")
            if other["ip_version"] == prefix.version and other["subnetpool_id"] != row["subnetpool_id"]:
                message = "The subnets of a network must come from one subnet pool."
                raise Rejection(400, message, "NetworkSubnetPoolAffinityError")
        row.setdefault("gateway_ip", str(prefix.network_address + (prefix.version == 4)))
        if not row.get("allocation_pools"):
            row["allocation_pools"] = _default_pools(row)
        _check_layout(row)
        if is_automatic(row):
            for port in world.ports.find("network_id", row["network_id"]):
                if not port["device_owner"].startswith(("network:router", "network:floatingip")):
                    fixed_ips = [*port["fixed_ips"], from_mac(row, port["mac_address"])]
                    world.ports.update(port, address_fields(fixed_ips))

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if changes.get("gateway_ip", row["gateway_ip"]) != row["gateway_ip"]:
            port = holder(call.world, row["id"], row["gateway_ip"])
            if port and port["device_owner"].startswith("network:router"):
                message = f"Gateway ip {row['gateway_ip']} already in use by port {port['id']}."
                raise Rejection(409, message, "GatewayIpInUse")
        _check_modes(row | changes)
        _check_layout(row | changes)

    def release(self, call: ApiCall, row: Json) -> None:
        ports = call.world.ports.find("_subnets", row["id"])
        for port in ports:
            owner = port["device_owner"]
            if owner.startswith("network:router") or not (is_automatic(row) or owner in SELF_REMOVING):
                message = f"One or more ports have an IP allocation from subnet {row['id']}."
                raise Rejection(409, message, "SubnetInUse")
        for port in ports:
            kept = [ip for ip in port["fixed_ips"] if ip["subnet_id"] != row["id"]]
            call.world.ports.update(port, address_fields(kept))

    def _prefix(self, call: ApiCall, row: Json) -> str:
        length = row.pop("prefixlen", None)
        if row["cidr"] and length is not None:
            raise bad_request("subnets", "cidr and prefixlen must not be supplied together")
        if row["subnetpool_id"]:
            pool = SUBNET_POOLS.get(call, row["subnetpool_id"])
            if pool["ip_version"] != row["ip_version"]:
                raise invalid("the subnet pool is for another IP version")
            return allocate_prefix(call, pool, row["cidr"], length)
        if not row["cidr"]:
            raise bad_request("subnets", "a subnetpool must be specified in the absence of a cidr")
        return str(row["cidr"])


def _check_modes(subnet: Json) -> None:
    prefix = parse_network(subnet["cidr"])
    modes = {subnet["ipv6_ra_mode"], subnet["ipv6_address_mode"]} - {None}
    if modes and (prefix.version == 4 or not subnet["enable_dhcp"] or len(modes) > 1):
        raise invalid("IPv6 modes need an IPv6 subnet with DHCP, and must agree")
    if is_automatic(subnet) and prefix.prefixlen != 64:
        raise invalid("automatic addresses need a prefix of /64")
    if subnet["enable_dhcp"] and (prefix.num_addresses < 4 or prefix.is_multicast or prefix.is_loopback):
        raise invalid("DHCP cannot serve this prefix")
    if any(parse_network(route["destination"]).version != prefix.version for route in subnet["host_routes"]):
        raise invalid("a host route does not match the ip_version")


def _usable(subnet: Json) -> tuple[int, int]:
    prefix = parse_network(subnet["cidr"])
    first, last = int(prefix.network_address), int(prefix.broadcast_address)
    return (first, last) if prefix.num_addresses <= 2 else (first + 1, last - (prefix.version == 4))


def _default_pools(subnet: Json) -> list[Json]:
    first, last = _usable(subnet)
    gateway = int(parse_address(subnet["gateway_ip"])) if subnet["gateway_ip"] else -1
    ranges = [(first, gateway - 1), (gateway + 1, last)] if first <= gateway <= last else [(first, last)]
    address = type(parse_network(subnet["cidr"]).network_address)
    return [{"start": str(address(start)), "end": str(address(end))} for start, end in ranges if start <= end]


def _check_layout(subnet: Json) -> None:
    first, last = _usable(subnet)
    gateway = parse_address(subnet["gateway_ip"]) if subnet["gateway_ip"] else None
    if gateway and gateway.version != subnet["ip_version"]:
        raise invalid("gateway_ip does not match the ip_version")
    if gateway and gateway.version == 4 and int(gateway) in (first - 1, last + 1):
        raise invalid("Gateway is not valid on subnet")
    if gateway and gateway.version == 4 and last - first < 2 and gateway == parse_network(subnet["cidr"])[-1]:
        raise Rejection(409, f"Gateway IP {gateway} cannot be the broadcast address.", "IpamValueInvalid")
    ranges = []
    for pool in subnet["allocation_pools"]:
        start, end = int(parse_address(pool["start"])), int(parse_address(pool["end"]))
        named = f"allocation pool {pool['start']}-{pool['end']}"
        if start > end:
            raise Rejection(400, f"The {named} is not valid.", "InvalidAllocationPool")
        if start < first or end > last:
            raise Rejection(400, f"The {named} is outside {subnet['cidr']}.", "OutOfBoundsAllocationPool")
        if gateway and start <= int(gateway) <= end:
            raise Rejection(409, f"Gateway ip {gateway} is in {named}.", "GatewayConflictWithAllocationPools")
        ranges.append((start, end))
    if any(before[1] >= after[0] for before, after in pairwise(sorted(ranges))):
        raise Rejection(409, "Found overlapping allocation pools.", "OverlappingAllocationPools")


SUBNETS = Subnets()
