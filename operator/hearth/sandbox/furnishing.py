"""Gives the simulated cloud the images, flavors, networks and so on that someone's template names.

An id in a template becomes the new object's name, which a look-up by name or id then finds.
"""

import ipaddress
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from hearth.cloud.wire import Api, Json, Request
from hearth.engine.graph.nodes import Graph, Node
from hearth.resources.helpers.lookups import CONSTRAINTS, map_references
from hearth.sandbox.openstack import SimulatedCloud, glance

_USER, _ADMIN = "demo", "admin"
_NEED_EXTERNAL = ("::Router", "::RouterGateway", "::FloatingIP")
# In the order in which they are made: the service, the path, the key of one object and that of a list.
_PLACES = {
    "image": (Api.IMAGE, "/images", "", "images"),
    "flavor": (Api.COMPUTE, "/flavors", "flavor", "flavors"),
    "keypair": (Api.COMPUTE, "/os-keypairs", "keypair", "keypairs"),
    "server_group": (Api.COMPUTE, "/os-server-groups", "server_group", "server_groups"),
    "volume_type": (Api.VOLUME, "/types", "volume_type", "volume_types"),
    "volume": (Api.VOLUME, "/volumes", "volume", "volumes"),
    "security_group": (Api.NETWORK, "/security-groups", "security_group", "security_groups"),
    "qos_policy": (Api.NETWORK, "/qos/policies", "policy", "policies"),
    "network": (Api.NETWORK, "/networks", "network", "networks"),
    "subnet": (Api.NETWORK, "/subnets", "subnet", "subnets"),
    "port": (Api.NETWORK, "/ports", "port", "ports"),
    "router": (Api.NETWORK, "/routers", "router", "routers"),
}
_FIELDS: dict[str, Json] = {
    "image": {"disk_format": "qcow2", "container_format": "bare", "visibility": "public"},
    "flavor": {"vcpus": 1, "ram": 1024, "disk": 20},
    "server_group": {"policies": ["affinity"]},
    "volume": {"size": 1},
}
_ONLY_ADMINS = ("image", "flavor", "volume_type", "qos_policy")


@dataclass
class _Need:
    external: bool = False
    network: str = ""
    """For a subnet, the network that it is named together with."""
    addresses: list[str] = field(default_factory=list)


def furnish(cloud: SimulatedCloud, graph: Graph) -> list[tuple[str, str]]:
    """Gives the kind and the name of each object that was made."""
    return _Furnisher(cloud, graph).run()


def _needs(graph: Graph) -> dict[tuple[str, str], _Need]:
    needs: dict[tuple[str, str], _Need] = {}
    for node in graph.nodes.values():
        named = _names(node)
        networks = [name for kind, name in named if kind == "network"]
        for kind, name in named:
            need = needs.setdefault((kind, name), _Need())
            need.external |= node.type_name.endswith(_NEED_EXTERNAL) and kind == "network"
            need.network = need.network or next(iter(networks), "")
            need.addresses += _addresses(node.props)
    for frame in (graph.root, *(node.inner for node in graph.nodes.values() if node.inner)):
        for check in frame.scope.checks:
            for value in check.value if isinstance(check.value, list) else [check.value]:
                if isinstance(value, str) and value and check.constraint in CONSTRAINTS:
                    needs.setdefault((CONSTRAINTS[check.constraint], value), _Need())
    own = {(node.type.kind, str(node.props.get("name"))) for node in graph.nodes.values()}
    return {key: need for key, need in needs.items() if key not in own}


def _names(node: Node) -> list[tuple[str, str]]:
    named: list[tuple[str, str]] = []
    map_references(node.type.properties, node.props, lambda kind, name: named.append((kind, name)))
    return [(kind, name) for kind, name in named if name]


def _addresses(value: Any) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else ():
        if key in ("ip_address", "fixed_ip", "vip_address", "floating_ip_address") and isinstance(item, str):
            yield item
        for each in item if isinstance(item, list) else [item]:
            yield from _addresses(each)


class _Furnisher:
    def __init__(self, cloud: SimulatedCloud, graph: Graph) -> None:
        self._cloud = cloud
        self._needs = _needs(graph)
        self._types = {node.type_name.rpartition("::")[2] for node in graph.nodes.values()}
        self._ranges = (f"100.{64 + number // 256}.{number % 256}.0/24" for number in count())

    def run(self) -> list[tuple[str, str]]:
        made = []
        for kind in _PLACES:
            for (wanted, name), need in self._needs.items():
                if wanted == kind and not self._find(kind, name) and self._make(kind, name, need):
                    made.append((kind, name))
        for (kind, name), need in self._needs.items():
            network = self._find(kind, name) if kind == "network" else {}
            if network and not network["subnets"]:
                self._add_subnet(f"{name}-subnet", network, need)
        if "FloatingIP" in self._types and "RouterInterface" not in self._types:
            self._connect()
        return made

    def _make(self, kind: str, name: str, need: _Need) -> Json:
        if kind == "subnet":
            network = self._find("network", need.network) or self._post("network", {"name": f"{name}-net"})
            return self._add_subnet(name, network, need)
        fields = {"name": name, **_FIELDS.get(kind, {})}
        if need.external:
            fields["router:external"] = True
        elif kind == "qos_policy":
            fields["shared"] = True
        elif kind == "port":
            fields["network_id"] = self._find("network", "private")["id"]
        elif kind == "router":
            fields["external_gateway_info"] = {"network_id": self._external()["id"]}
        made = self._post(kind, fields, admin=need.external or kind in _ONLY_ADMINS)
        if made and kind == "image":
            with self._cloud.state() as world:
                glance.activate(world, world.images.rows[made["id"]])
        return made

    def _add_subnet(self, name: str, network: Json, need: _Need) -> Json:
        cidr = next(self._ranges)
        with suppress(IndexError, ValueError):
            cidr = str(ipaddress.IPv4Network(f"{need.addresses[0]}/24", strict=False))
        fields = {"name": name, "network_id": network.get("id"), "cidr": cidr, "ip_version": 4}
        return self._post("subnet", fields, admin=bool(network.get("router:external")))

    def _external(self) -> Json:
        named = (self._find(*key) for key, need in self._needs.items() if need.external)
        return next(filter(None, named), self._find("network", "public"))

    def _connect(self) -> None:
        """A floating IP needs a router, and this template counts on one that exists."""
        gateway = {"network_id": self._external()["id"]}
        router = self._post("router", {"name": "demo-router", "external_gateway_info": gateway})
        for network in self._list("network") if router else ():
            for subnet in () if network["router:external"] else network["subnets"]:
                path = f"/routers/{router['id']}/add_router_interface"
                self._cloud.handle(Request(Api.NETWORK, "PUT", path, body={"subnet_id": subnet}), _USER)

    def _list(self, kind: str) -> list[Json]:
        api, path, one, many = _PLACES[kind]
        return [
            each.get(one, each) for each in self._cloud.handle(Request(api, "GET", path), _USER).body[many]
        ]

    def _find(self, kind: str, name: str) -> Json:
        return next((each for each in self._list(kind) if name in (each.get("name"), each.get("id"))), {})

    def _post(self, kind: str, fields: Json, *, admin: bool = False) -> Json:
        """Empty if the cloud refuses, which the Stack then reports in its own way."""
        api, path, one, _ = _PLACES[kind]
        request = Request(api, "POST", path, body={one: fields} if one else fields)
        reply = self._cloud.handle(request, _ADMIN if admin else _USER)
        return dict(reply.body.get(one, reply.body)) if reply.status < 300 else {}
