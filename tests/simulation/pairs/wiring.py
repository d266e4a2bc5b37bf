"""The links that traffic and data pass through, and which resources make them."""

import json

from tests.simulation.links import Link, links_in
from tests.simulation.site import rows

_NO_TRAFFIC = ("rule", "disk")


def wiring(cloud):
    with cloud.state() as world:
        links = {link for link in links_in(world) if link.kind not in _NO_TRAFFIC}
        for port in world.ports.rows.values():
            is_vip = port["device_owner"] == "Octavia"
            host = port["device_id"].removeprefix("lb-") if is_vip else port["id"]
            is_left_behind = is_vip and host not in world.load_balancers.rows
            if not (is_left_behind or port["device_owner"].startswith("network:")):
                links.update(Link("address", host, "", address) for address in port["_ips"])
        for trunk in world.trunks.rows.values():
            links.update(Link("trunked port", trunk["id"], port) for port in trunk["_sub_ports"])
            links.add(Link("trunked port", trunk["id"], trunk["port_id"]))
        for kind, table, field in (
            ("listener", world.listeners, "_balancer"),
            ("default pool", world.listeners, "default_pool_id"),
            ("member", world.members, "_pool"),
            ("monitor", world.monitors, "pool_id"),
            ("policy", world.l7_policies, "listener_id"),
            ("redirect", world.l7_policies, "redirect_pool_id"),
            ("match", world.l7_rules, "_policy"),
        ):
            links.update(Link(kind, row["id"], row[field]) for row in table.rows.values() if row[field])
    return links


class Chart:
    """Names links by paths, as of one moment."""

    def __init__(self, cloud, records):
        self.links = wiring(cloud)
        paths = {record.id: record.path for record in records}
        ports = [row for (table, _), row in rows(cloud).items() if table == "ports"]
        self._names = {r.physical_id: r.path for r in records if r.physical_id}
        self._names |= {p["id"]: "a VIP" for p in ports if p["device_owner"] == "Octavia"}
        self._mentions = {}
        for record in records:
            text = json.dumps([record.physical_id, record.props])
            near = [
                [p["id"], p["_subnets"]] for p in ports if p["id"] in text or (p["device_id"] or "?") in text
            ]
            path = paths.get(record.owner, record.path)
            self._mentions[path] = self._mentions.get(path, "") + text + str(near) * _looks_through(record)

    def named(self, link):
        ends = [self._names.get(end, end) for end in (link.host, link.other) if end]
        return f"the {link.kind} {link.detail} of {' and '.join(ends)}".replace("  ", " ")

    def makers(self, link):
        """The paths of the resources that are, or name, both its ends."""
        words = [link.host, link.other, link.detail if link.kind == "route" else ""]
        return {path for path, text in self._mentions.items() if all(word in text for word in words)}


def _looks_through(record):
    """It names a server for its port, or a port for its subnet."""
    return record.type in ("OS::Nova::FloatingIPAssociation", "OS::Neutron::RouterInterface")
