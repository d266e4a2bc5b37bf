"""What joins two objects and can carry no marker of its own, as the cloud's tables show it."""

from typing import NamedTuple

LINK_TABLES = (
    "attachments",
    "block_devices",
    "security_group_rules",
    "bandwidth_rules",
    "rbac_policies",
    "metering_rules",
    "assignments",
    "memberships",
    "encryptions",
    "qos_associations",
)
LINK_FIELDS = {
    "ports": ("device_id", "device_owner", "binding:host_id", "binding:profile"),
    "floating_ips": ("port_id", "fixed_ip_address", "router_id"),
    "routers": ("routes", "external_gateway_info"),
    "listeners": ("default_pool_id",),
    "pools": ("listener_id",),
}
"""The fields in which an object shows its links."""


class Link(NamedTuple):
    """`host` is the end that uses the other, as a server does a volume."""

    kind: str
    host: str
    other: str = ""
    detail: str = ""


def links_in(world):
    links = {Link("disk", row["server_id"], row["volume_id"]) for row in world.block_devices.rows.values()}
    for row in world.attachments.rows.values():
        links.add(Link("attachment", row["instance_id"], row["volume_id"]))
    for row in world.ports.rows.values():
        if row["device_owner"] == "network:router_interface":
            subnets = (fixed["subnet_id"] for fixed in row["fixed_ips"])
            links.update(Link("router interface", row["device_id"], subnet) for subnet in subnets)
        elif row["device_owner"] == "network:router_gateway":
            links.add(Link("gateway", row["device_id"]))
        elif row["device_owner"].startswith("compute:"):
            links.add(Link("interface", row["device_id"], row["id"]))
    for row in world.floating_ips.rows.values():
        if row["port_id"]:
            links.add(Link("association", row["id"], row["port_id"]))
    for row in world.routers.rows.values():
        links.update(Link("route", row["id"], "", route["destination"]) for route in row["routes"])
    for row in world.security_group_rules.rows.values():
        links.add(Link("rule", row["security_group_id"], row["remote_group_id"] or "", row["id"]))
    for row in world.bandwidth_rules.rows.values():
        links.add(Link("limit", row["qos_policy_id"], "", row["id"]))
    for row in world.metering_rules.rows.values():
        links.add(Link("meter", row["metering_label_id"], "", row["id"]))
    for row in world.rbac_policies.rows.values():
        links.add(Link("grant", row["object_id"], "", row["id"]))
    return links
