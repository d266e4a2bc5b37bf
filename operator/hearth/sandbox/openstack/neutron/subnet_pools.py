"""Address scopes, and subnet pools with the allocation of prefixes from them."""

import ipaddress
from typing import Any

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.checks import Network, parse_network
from hearth.sandbox.openstack.neutron.dialect import DESCRIPTION, NAME, REFERENCE, NeutronCollection


def ip_version(value: Any) -> int:
    return int(checks.one_of(4, 6)(checks.integer()(value)))


def within(inner: Network, outer: Network) -> bool:
    return inner.network_address in outer and inner.prefixlen >= outer.prefixlen


class AddressScopes(NeutronCollection):
    path, singular, plural = "/address-scopes", "address_scope", "address_scopes"
    label, missing, stored_in = "Address scope", "AddressScopeNotFound", "address_scopes"
    rbac_type, standard = "address_scope", False
    fields = {
        "name": NAME,
        "ip_version": Field(ip_version, REQUIRED, put=False),
        "shared": Field(checks.boolean, False, admin=True),
    }

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if changes.get("shared") is False and self.view(call, row)["shared"]:
            raise Rejection(400, "A shared address scope cannot be unshared.", "AddressScopeUpdateError")

    def release(self, call: ApiCall, row: Json) -> None:
        if call.world.subnet_pools.count("address_scope_id", row["id"]):
            raise Rejection(409, f"Subnet pools use address scope {row['id']}.", "AddressScopeInUse")


class SubnetPools(NeutronCollection):
    path, singular, plural = "/subnetpools", "subnetpool", "subnetpools"
    label, missing, stored_in = "Subnet pool", "SubnetPoolNotFound", "subnet_pools"
    rbac_type = "subnetpool"
    computed = ("ip_version",)
    fields = {
        "name": Field(checks.string, REQUIRED),
        "description": DESCRIPTION,
        "prefixes": Field(checks.list_of(checks.cidr, unique=True), REQUIRED),
        "default_quota": Field(checks.integer()),
        "default_prefixlen": Field(checks.integer()),
        "min_prefixlen": Field(checks.integer()),
        "max_prefixlen": Field(checks.integer()),
        "address_scope_id": REFERENCE,
        "is_default": Field(checks.boolean, False, admin=True),
        "shared": Field(checks.boolean, False, put=False, admin=True),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        lengths = ("default_prefixlen", "min_prefixlen", "max_prefixlen")
        return super().view(call, row) | {name: str(row[name]) for name in lengths}

    def prepare(self, call: ApiCall, row: Json) -> None:
        row["prefixes"] = _merged(row["prefixes"])
        first = parse_network(row["prefixes"][0])
        row.setdefault("default_quota", None)
        row.setdefault("min_prefixlen", 8 if first.version == 4 else 64)
        row.setdefault("max_prefixlen", first.max_prefixlen)
        row.setdefault("default_prefixlen", row["min_prefixlen"])
        row["ip_version"] = first.version
        self._check(call, row)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if "prefixes" in changes:
            changes["prefixes"] = _merged(changes["prefixes"])
            new = [parse_network(prefix) for prefix in changes["prefixes"]]
            if not all(any(within(parse_network(old), outer) for outer in new) for old in row["prefixes"]):
                raise Rejection(400, "Existing prefixes cannot be removed.", "IllegalSubnetPoolPrefixUpdate")
        self._check(call, row | changes)

    def release(self, call: ApiCall, row: Json) -> None:
        if call.world.subnets.count("subnetpool_id", row["id"]):
            raise Rejection(400, "Subnet pool has existing allocations.", "SubnetPoolDeleteError")

    def _check(self, call: ApiCall, pool: Json) -> None:
        longest = parse_network(pool["prefixes"][0]).max_prefixlen
        if not pool["min_prefixlen"] <= pool["default_prefixlen"] <= pool["max_prefixlen"] <= longest:
            raise Rejection(400, "Illegal prefix bounds.", "IllegalSubnetPoolPrefixBounds")
        if not pool["address_scope_id"]:
            return
        scope = ADDRESS_SCOPES.get(call, pool["address_scope_id"])
        if scope["ip_version"] != pool["ip_version"]:
            kind = "IllegalSubnetPoolIpVersionAssociationToAddressScope"
            raise Rejection(400, f"Address scope {scope['id']} is for another IP version.", kind)
        for other in call.world.subnet_pools.find("address_scope_id", scope["id"]):
            pairs = ((mine, theirs) for mine in pool["prefixes"] for theirs in other["prefixes"])
            if other["id"] != pool["id"] and any(
                parse_network(a).overlaps(parse_network(b)) for a, b in pairs
            ):
                raise Rejection(
                    409, "The prefixes overlap in the address scope.", "AddressScopePrefixConflict"
                )


def _merged(prefixes: list[str]) -> list[str]:
    networks: list[Any] = [parse_network(prefix) for prefix in prefixes]
    if not networks:
        raise Rejection(400, "Empty subnet pool prefix list.", "EmptySubnetPoolPrefixList")
    if len({network.version for network in networks}) > 1:
        raise Rejection(400, "Cannot mix IPv4 and IPv6 prefixes.", "PrefixVersionMismatch")
    return [str(network) for network in ipaddress.collapse_addresses(networks)]


def allocate_prefix(call: ApiCall, pool: Json, cidr: str | None, length: int | None) -> str:
    """The prefix asked for, or else the first free one of that length."""
    length = parse_network(cidr).prefixlen if cidr else length or pool["default_prefixlen"]
    if length < pool["min_prefixlen"]:
        raise Rejection(
            400, f"The pool has no prefix as short as {length}.", "MinPrefixSubnetAllocationError"
        )
    if length > pool["max_prefixlen"]:
        raise Rejection(400, f"The pool has no prefix as long as {length}.", "MaxPrefixSubnetAllocationError")
    taken = [parse_network(subnet["cidr"]) for subnet in call.world.subnets.find("subnetpool_id", pool["id"])]
    for prefix in map(parse_network, pool["prefixes"]):
        if prefix.prefixlen > length:
            continue
        candidate = parse_network(cidr or f"{prefix.network_address}/{length}")
        while within(candidate, prefix):
            clash = next((other for other in taken if other.overlaps(candidate)), None)
            if clash is None:
                return str(candidate)
            end = max(int(clash.broadcast_address), int(candidate.broadcast_address))
            if cidr or end >= int(prefix.broadcast_address):
                break
            candidate = type(prefix)((end + 1, length))
    raise Rejection(500, "Failed to allocate subnet: the pool has no such space.", "SubnetAllocationError")


ADDRESS_SCOPES = AddressScopes()
SUBNET_POOLS = SubnetPools()
