"""Security groups and their rules."""

from typing import Any

from hearth.cloud.wire import Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, World, checks, public
from hearth.sandbox.openstack.core.checks import parse_network
from hearth.sandbox.openstack.neutron.dialect import DESCRIBED, DESCRIPTION, ENABLED, NeutronCollection

_PROTOCOLS = {
    **{"hopopt": 0, "ip": 0, "icmp": 1, "igmp": 2, "ipip": 4, "tcp": 6, "egp": 8, "udp": 17, "dccp": 33},
    **{"ipv6-encap": 41, "ipv6-route": 43, "ipv6-frag": 44, "rsvp": 46, "gre": 47, "esp": 50, "ah": 51},
    **{"ipv6-icmp": 58, "icmpv6": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "ospf": 89, "vrrp": 112},
    **{"pgm": 113, "sctp": 132, "udplite": 136},
}
_WITH_PORTS, _ICMP, _IPV6_ONLY = (6, 17, 33, 132, 136), (1, 58), (41, 43, 44, 58, 59, 60)
_REMOTES = ("remote_ip_prefix", "remote_group_id", "remote_address_group_id")


def default_group(world: World, project_id: str) -> Json:
    """The project's `default` group, which Neutron makes when it is first needed."""
    if group := world.security_groups.first("_default_of", project_id):
        return group
    group = SECURITY_GROUPS.blank(world, project_id)
    group.update(name="default", description="Default security group", _default_of=project_id)
    _add_first_rules(world, group, "egress", None)
    _add_first_rules(world, group, "ingress", group["id"])
    return world.security_groups.add(group)


def _add_first_rules(world: World, group: Json, direction: str, remote: str | None) -> None:
    for ethertype in ("IPv4", "IPv6"):
        rule = RULES.blank(world, group["project_id"])
        rule.update(security_group_id=group["id"], direction=direction, ethertype=ethertype)
        rule.update(remote_group_id=remote, description=None, normalized_cidr=None, revision_number=0)
        rule.update(belongs_to_default_sg="_default_of" in group, _meaning=_meaning(rule, None))
        world.security_group_rules.add(rule)


def _meaning(rule: Json, protocol: int | None) -> str:
    """Equal for two rules exactly when Neutron calls them duplicates."""
    prefix = None if rule["normalized_cidr"] in ("0.0.0.0/0", "::/0") else rule["remote_ip_prefix"]
    names = ("security_group_id", "direction", "ethertype", "port_range_min", "port_range_max")
    return repr((*(rule[name] for name in names), protocol, prefix, rule["remote_group_id"]))


class SecurityGroups(NeutronCollection):
    path, singular, plural = "/security-groups", "security_group", "security_groups"
    label, missing, stored_in = "Security group", "SecurityGroupNotFound", "security_groups"
    rbac_type, bulk = "security_group", True
    computed = ("security_group_rules", "shared")
    fields = {**DESCRIBED, "stateful": ENABLED}

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        default_group(call.world, call.user.project_id)
        return super().index(call)

    def view(self, call: ApiCall, row: Json) -> Json:
        rules = call.world.security_group_rules.find("security_group_id", row["id"])
        shown = [public(rule) for rule in sorted(rules, key=lambda rule: rule["id"])]
        return super().view(call, row) | {"security_group_rules": shown}

    def prepare(self, call: ApiCall, row: Json) -> None:
        _refuse_default_name(row)
        default_group(call.world, row["project_id"])
        _add_first_rules(call.world, row, "egress", None)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        _refuse_default_name(changes)
        if "_default_of" in row and "name" in changes:
            raise Rejection(409, "The default group cannot be renamed.", "SecurityGroupCannotUpdateDefault")
        if changes.get("stateful", row["stateful"]) != row["stateful"]:
            _refuse_in_use(call, row)

    def release(self, call: ApiCall, row: Json) -> None:
        _refuse_in_use(call, row)
        if "_default_of" in row and not call.user.admin:
            raise Rejection(409, "Only an admin may remove this group.", "SecurityGroupCannotRemoveDefault")
        rules = call.world.security_group_rules
        for rule in rules.find("security_group_id", row["id"]) + rules.find("remote_group_id", row["id"]):
            rules.remove(rule)


def _refuse_default_name(sent: Json) -> None:
    if sent.get("name", "").lower() == "default":
        raise Rejection(409, "Default security group already exists.", "SecurityGroupDefaultAlreadyExists")


def _refuse_in_use(call: ApiCall, group: Json) -> None:
    if call.world.ports.count("security_groups", group["id"]):
        raise Rejection(409, f"Security Group {group['id']} in use.", "SecurityGroupInUse")


def _protocol(value: Any) -> str | None:
    name = None if value is None else str(value).lower()
    if name is None or name == "any":
        return None
    if name not in _PROTOCOLS and not (name.isdecimal() and int(name) <= 255):
        raise Rejection(400, f"Protocol {value} not supported.", "SecurityGroupRuleInvalidProtocol")
    return name


def _port(value: Any) -> int | None:
    if value is not None and not (str(value).isdecimal() and int(value) <= 65535):
        raise Rejection(400, f"Invalid value for port {value}", "SecurityGroupInvalidPortValue")
    return None if value is None else int(value)


class SecurityGroupRules(NeutronCollection):
    path, singular, plural = "/security-group-rules", "security_group_rule", "security_group_rules"
    label, missing, stored_in = "Security group rule", "SecurityGroupRuleNotFound", "security_group_rules"
    bulk, taggable = True, False
    indexed = ("security_group_id", "remote_group_id")
    computed = ("normalized_cidr", "belongs_to_default_sg")
    fields = {
        "security_group_id": Field(checks.string, REQUIRED, put=False),
        "description": DESCRIPTION,
        "direction": Field(checks.one_of("ingress", "egress"), REQUIRED, put=False),
        "ethertype": Field(checks.one_of("IPv4", "IPv6"), "IPv4", put=False),
        "protocol": Field(_protocol, None, put=False),
        "port_range_min": Field(_port, None, put=False),
        "port_range_max": Field(_port, None, put=False),
        "remote_ip_prefix": Field(checks.optional(checks.cidr), None, put=False),
        "remote_group_id": Field(checks.optional(checks.string), None, put=False),
        "remote_address_group_id": Field(checks.one_of(None), None, put=False),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return call.owns(row) or call.owns(call.world.security_groups.rows[row["security_group_id"]])

    def view(self, call: ApiCall, row: Json) -> Json:
        return {name: value for name, value in public(row).items() if name != "tags"}

    def prepare(self, call: ApiCall, row: Json) -> None:
        group = SECURITY_GROUPS.get_to("update", call, row["security_group_id"])
        if sum(bool(row[name]) for name in _REMOTES) > 1:
            raise Rejection(400, "Only one remote may be given.", "SecurityGroupMultipleRemoteEntites")
        if row["remote_group_id"]:
            SECURITY_GROUPS.get(call, row["remote_group_id"])
        prefix = parse_network(row["remote_ip_prefix"]) if row["remote_ip_prefix"] else None
        if prefix and f"IPv{prefix.version}" != row["ethertype"]:
            message = f"Conflicting value ethertype {row['ethertype']} for CIDR {prefix}"
            raise Rejection(400, message, "SecurityGroupRuleParameterConflict")
        if row["ethertype"] == "IPv6" and row["protocol"] in ("icmp", "icmpv6", "1"):
            row["protocol"] = "58" if row["protocol"] == "1" else "ipv6-icmp"
        name: str | None = row["protocol"]
        protocol = None if name is None else int(_PROTOCOLS.get(name, name))
        if protocol in _IPV6_ONLY and row["ethertype"] == "IPv4":
            message = f"Invalid ethertype IPv4 for protocol {name}."
            raise Rejection(400, message, "SecurityGroupEthertypeConflictWithProtocol")
        _check_ports(row, protocol)
        row.update(normalized_cidr=prefix and str(prefix), belongs_to_default_sg="_default_of" in group)
        row.update(_meaning=_meaning(row, protocol), revision_number=0)
        if same := call.world.security_group_rules.first("_meaning", row["_meaning"]):
            message = f"Security group rule already exists. Rule id is {same['id']}."
            raise Rejection(409, message, "SecurityGroupRuleExists")
        SECURITY_GROUPS.save(call.world, group, {})

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        raise Rejection(500, "Request Failed: internal server error.")

    def release(self, call: ApiCall, row: Json) -> None:
        SECURITY_GROUPS.save(call.world, call.world.security_groups.rows[row["security_group_id"]], {})


def _check_ports(rule: Json, protocol: int | None) -> None:
    low, high = rule["port_range_min"], rule["port_range_max"]
    if (low, high) in ((None, None), (1, 65535)):
        rule["port_range_min"] = rule["port_range_max"] = None
        return
    if protocol is None:
        raise Rejection(400, "A port range needs a protocol.", "SecurityGroupProtocolRequiredWithPorts")
    if protocol in _WITH_PORTS:
        if 0 in (low, high):
            raise Rejection(400, "Invalid value for port 0", "SecurityGroupInvalidPortValue")
        if low is None or high is None or low > high:
            raise Rejection(400, "port_range_min must be <= port_range_max", "SecurityGroupInvalidPortRange")
    elif protocol not in _ICMP:
        raise Rejection(400, "This protocol has no ports.", "SecurityGroupInvalidProtocolForPort")
    elif max(low or 0, high or 0) > 255:
        raise Rejection(400, "An ICMP type or code is 0 to 255.", "SecurityGroupInvalidIcmpValue")
    elif low is None:
        raise Rejection(400, "An ICMP code needs a type.", "SecurityGroupMissingIcmpType")


SECURITY_GROUPS = SecurityGroups()
RULES = SecurityGroupRules()
