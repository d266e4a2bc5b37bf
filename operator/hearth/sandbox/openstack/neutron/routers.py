"""Routers, with their gateways, interfaces and routes."""

from typing import Any

from hearth.cloud.wire import Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Field, Rejection, World, checks
from hearth.sandbox.openstack.core.checks import parse_network
from hearth.sandbox.openstack.core.collection import serves
from hearth.sandbox.openstack.neutron.addresses import address_fields, assign, contains
from hearth.sandbox.openstack.neutron.dialect import DESCRIBED, ENABLED, NeutronCollection, bad_request
from hearth.sandbox.openstack.neutron.networks import NETWORKS, zone_hints
from hearth.sandbox.openstack.neutron.ports import GATEWAY, INTERFACE, PORTS, fixed_ip_list
from hearth.sandbox.openstack.neutron.qos import check_policy
from hearth.sandbox.openstack.neutron.subnets import SUBNETS, route_list

_INFO = "external_gateway_info"
_gateway_fields = checks.record(
    {
        "network_id": checks.uuid,
        "enable_snat": checks.boolean,
        "external_fixed_ips": fixed_ip_list,
        "qos_policy_id": checks.optional(checks.uuid),
    },
    ("network_id",),
)


def _gateway(value: Any) -> Any:
    return None if value is None or value == {} else _gateway_fields(value)


def router_ports(world: World, router: Json, owner: str) -> list[Json]:
    return [port for port in world.ports.find("device_id", router["id"]) if port["device_owner"] == owner]


def _subnets(world: World, ports: list[Json]) -> list[Json]:
    return [world.subnets.rows[subnet_id] for port in ports for subnet_id in port["_subnets"]]


class Routers(NeutronCollection):
    path, singular, plural = "/routers", "router", "routers"
    label, missing, stored_in = "Router", "RouterNotFound", "routers"
    computed = ("status", "availability_zones")
    fields = {
        **DESCRIBED,
        "admin_state_up": ENABLED,
        _INFO: Field(_gateway, None),
        "routes": Field(route_list, [], post=False),
        "distributed": Field(checks.boolean, admin=True),
        "ha": Field(checks.boolean, admin=True),
        "availability_zone_hints": Field(checks.list_of(checks.string), [], put=False),
        "flavor_id": Field(checks.one_of(None), None, put=False),
    }

    def __init__(self) -> None:
        super().__init__()
        self.serve("PUT", "/*/add_extraroutes", lambda call, at: self._edit_routes(call, at, add=True))
        self.serve("PUT", "/*/remove_extraroutes", lambda call, at: self._edit_routes(call, at, add=False))

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = {"distributed": False, "ha": False} | super().view(call, row)
        if not call.user.admin:
            del shown["distributed"], shown["ha"]
        return shown

    def prepare(self, call: ApiCall, row: Json) -> None:
        zone_hints(row)
        asked, row[_INFO] = row[_INFO], None
        row.update({_INFO: self._set_gateway(call, row, asked), "status": "ACTIVE", "availability_zones": []})

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if "routes" in changes:
            _check_routes(call.world, row, changes["routes"])
        if _INFO in changes:
            changes[_INFO] = self._set_gateway(call, row, changes[_INFO])

    def release(self, call: ApiCall, row: Json) -> None:
        if ports := router_ports(call.world, row, INTERFACE):
            ids = ", ".join(port["id"] for port in ports)
            raise Rejection(409, f"Router {row['id']} has ports still attached: {ids}", "RouterInUse")
        for port in router_ports(call.world, row, GATEWAY):
            call.world.ports.remove(port)

    def _set_gateway(self, call: ApiCall, router: Json, asked: Json | None) -> Json | None:
        world, old = call.world, router_ports(call.world, router, GATEWAY)
        if asked:
            if asked.get("enable_snat") is not None or "external_fixed_ips" in asked:
                call.require_admin(f"update_router:{_INFO}")
            check_policy(call, asked)
            network = NETWORKS.get(call, asked["network_id"])
            if not network["router:external"]:
                raise bad_request("router", f"Network {network['id']} is not an external network")
        stays = bool(old and asked and old[0]["network_id"] == asked["network_id"])
        if old and not stays and world.floating_ips.count("router_id", router["id"]):
            message = f"The gateway of router {router['id']} is required by one or more floating IPs."
            raise Rejection(409, message, "RouterExternalGatewayInUseByFloatingIp")
        if old and not stays and world.vpn_services.count("router_id", router["id"]):
            raise Rejection(409, f"Router {router['id']} is currently used by a VPN service.", "RouterInUse")
        info = None
        if asked:
            ips = asked.get("external_fixed_ips") or None
            if not stays:
                for subnet in world.subnets.find("network_id", network["id"]):
                    _refuse_overlap(subnet, _subnets(world, router_ports(world, router, INTERFACE)))
                device = {"device_id": router["id"], "device_owner": GATEWAY}
                port = PORTS.for_service(world, "", network, fixed_ips=ips, **device)
            elif (port := old[0]) and ips:
                world.ports.update(port, address_fields(assign(world, port, ips)))
            info = {"enable_snat": True, **asked, "external_fixed_ips": port["fixed_ips"]}
        if old and not stays:
            world.ports.remove(old[0])
        return info

    @serves("PUT", "/*/add_router_interface")
    def _add_interface(self, call: ApiCall, router_id: str) -> Reply:
        world, router = call.world, self.get_to("update", call, router_id)
        sent = _interface(call)
        present = _subnets(world, world.ports.find("device_id", router_id))
        device = {"device_id": router_id, "device_owner": INTERFACE}
        if "port_id" in sent:
            port = PORTS.get(call, sent["port_id"])
            if port["device_id"] or port["device_owner"]:
                raise Rejection(409, f"Port {port['id']} has device {port['device_id']}.", "PortInUse")
            if not port["fixed_ips"]:
                raise bad_request("router", "Router port must have at least one fixed IP")
            for subnet in _subnets(world, [port]):
                _refuse_overlap(subnet, present)
            PORTS.save(world, port, device)
            return _interface_reply(router, port, port["_subnets"])
        subnet = SUBNETS.get(call, sent["subnet_id"])
        if not call.owns(subnet):
            raise bad_request("router", f"subnet {subnet['id']} is not owned by this project")
        if not subnet["gateway_ip"]:
            raise bad_request("router", "Subnet for router interface must have a gateway IP")
        if subnet["ipv6_address_mode"] and not subnet["ipv6_ra_mode"]:
            raise bad_request("router", f"subnet {subnet['id']} expects an external router's advertisements")
        _refuse_overlap(subnet, present)
        asked = [{"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}]
        for port in router_ports(world, router, INTERFACE) if subnet["ip_version"] == 6 else ():
            if port["network_id"] == subnet["network_id"] and any(":" in ip for ip in port["_ips"]):
                PORTS.save(world, port, address_fields(assign(world, port, port["fixed_ips"] + asked)))
                break
        else:
            network = world.networks.rows[subnet["network_id"]]
            port = PORTS.for_service(world, router["project_id"], network, fixed_ips=asked, **device)
        return _interface_reply(router, port, [subnet["id"]])

    @serves("PUT", "/*/remove_router_interface")
    def _remove_interface(self, call: ApiCall, router_id: str) -> Reply:
        world, router = call.world, self.get_to("update", call, router_id)
        sent, ports = _interface(call), router_ports(world, router, INTERFACE)
        if "port_id" in sent:
            port = next((port for port in ports if port["id"] == sent["port_id"]), None)
            if port is None:
                message = f"Router {router_id} does not have an interface with id {sent['port_id']}"
                raise Rejection(404, message, "RouterInterfaceNotFound")
            leaving = port["_subnets"]
        else:
            leaving = [SUBNETS.get(call, sent["subnet_id"])["id"]]
            port = next((port for port in ports if leaving[0] in port["_subnets"]), None)
            if port is None:
                message = f"Router {router_id} has no interface on subnet {leaving[0]}"
                raise Rejection(404, message, "RouterInterfaceNotFoundForSubnet")
        for subnet_id in leaving:
            _refuse_if_needed(world, router, world.subnets.rows[subnet_id])
        if kept := [ip for ip in port["fixed_ips"] if ip["subnet_id"] not in leaving]:
            PORTS.save(world, port, address_fields(kept))
        else:
            PORTS.discard(world, port)
        return _interface_reply(router, port, leaving)

    def _edit_routes(self, call: ApiCall, router_id: str, *, add: bool) -> Reply:
        router = self.get_to("update", call, router_id)
        named = call.fields("router", {"routes": route_list}, ("routes",))["routes"]
        routes = route_list([old for old in router["routes"] if old not in named] + (named if add else []))
        _check_routes(call.world, router, routes)
        self.save(call.world, router, {"routes": routes})
        return Reply(200, {"router": self.view(call, router)})


def _interface(call: ApiCall) -> Json:
    sent: Json = call.checked(checks.record({"port_id": checks.uuid, "subnet_id": checks.uuid}), call.body)
    if len(sent) != 1:
        raise bad_request("router", "Either subnet_id or port_id must be specified")
    return sent


def _interface_reply(router: Json, port: Json, subnet_ids: list[str]) -> Reply:
    body = {"id": router["id"], "project_id": port["project_id"], "port_id": port["id"]}
    body |= {"network_id": port["network_id"], "subnet_id": subnet_ids[-1], "subnet_ids": subnet_ids}
    return Reply(200, body)


def _refuse_overlap(subnet: Json, present: list[Json]) -> None:
    for other in present:
        if other is subnet:
            raise bad_request("router", f"Router already has a port on subnet {subnet['id']}")
        if parse_network(other["cidr"]).overlaps(parse_network(subnet["cidr"])):
            raise bad_request("router", f"Cidr {subnet['cidr']} overlaps with that of subnet {other['id']}")


def _refuse_if_needed(world: World, router: Json, subnet: Json) -> None:
    needed = f"The interface of router {router['id']} on subnet {subnet['id']} is required by one or more"
    floating = world.floating_ips.find("router_id", router["id"])
    served = [each["fixed_ip_address"] for each in floating if each["port_id"]]
    for each in floating:
        served += [
            it["internal_ip_address"] for it in world.port_forwardings.find("floatingip_id", each["id"])
        ]
    if any(each["subnet_id"] == subnet["id"] for each in world.vpn_services.find("router_id", router["id"])):
        raise Rejection(409, f"Subnet {subnet['id']} is used by a VPN service.", "SubnetInUseByVPNService")
    if any(contains(subnet, address) for address in served):
        raise Rejection(409, f"{needed} floating IPs.", "RouterInterfaceInUseByFloatingIP")
    if any(contains(subnet, route["nexthop"]) for route in router["routes"]):
        raise Rejection(409, f"{needed} routes.", "RouterInterfaceInUseByRoute")


def _check_routes(world: World, router: Json, routes: list[Json]) -> None:
    if 0 <= world.quota(router["project_id"], "router_route") < len(routes):
        raise Rejection(400, f"Router {router['id']} has too many routes.", "RoutesExhausted")
    ports = world.ports.find("device_id", router["id"])
    for route in routes:
        if not any(contains(subnet, route["nexthop"]) for subnet in _subnets(world, ports)):
            raise Rejection(400, f"{route}: the nexthop is not connected with router", "InvalidRoutes")
        if any(route["nexthop"] in port["_ips"] for port in ports):
            raise Rejection(400, f"{route}: the nexthop is used by router", "InvalidRoutes")


ROUTERS = Routers()
