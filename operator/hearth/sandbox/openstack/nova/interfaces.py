"""A server's ports: choosing, binding and releasing them, and `os-interface`."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Mishap, Rejection, World, checks, route
from hearth.sandbox.openstack.neutron.addresses import contains, holder
from hearth.sandbox.openstack.neutron.dialect import shared_with
from hearth.sandbox.openstack.neutron.networks import NETWORKS
from hearth.sandbox.openstack.neutron.ports import PORTS
from hearth.sandbox.openstack.nova.states import (
    RUNNABLE,
    get_server,
    record_action,
    require_state,
    require_unlocked,
)
from hearth.sandbox.openstack.nova.zones import zone_of

_ATTACHMENT = {"port_id": checks.uuid, "tag": checks.text(60, 1)}


def only_network(call: ApiCall) -> list[Json]:
    """The request for the one network that the project can use, if it has any."""
    world, project = call.world, call.user.project_id
    ids = [network["id"] for network in world.networks.find("project_id", project)]
    for target in ("*", project):
        grants = world.rbac_policies.find("target_tenant", target)
        ids += [
            g["object_id"]
            for g in grants
            if (g["object_type"], g["action"]) == ("network", "access_as_shared")
        ]
    if len(set(ids)) > 1:
        raise Rejection(409, "Multiple possible networks found, use a Network ID to be more specific.")
    return [{"uuid": network_id} for network_id in ids[:1]]


def check_request(call: ApiCall, asked: Json, *, hot: bool = False) -> None:
    """Refuse a network or port that a server cannot have. The statuses differ for a running server."""
    world = call.world
    if port_id := asked.get("port"):
        port = world.ports.get(port_id)
        if asked.get("fixed_ip"):
            raise Rejection(400, "A fixed IP cannot be given with a port.")
        if port is None or not PORTS.visible(call, port):
            raise Rejection(404 if hot else 400, f"Port id {port_id} could not be found.")
        if port["project_id"] != call.user.project_id and not call.user.admin:
            raise Rejection(400, f"Port {port_id} not usable for this instance.")
        if port["device_id"]:
            raise Rejection(409, f"Port {port_id} is still in use.")
        if not port["fixed_ips"]:
            raise Rejection(400, f"Port {port_id} requires a FixedIP in order to be used.")
        return
    network = world.networks.get(asked.get("uuid"))
    if network is None or not NETWORKS.visible(call, network):
        raise Rejection(500 if hot else 400, f"Network {asked.get('uuid')} could not be found.")
    subnets = world.subnets.find("network_id", network["id"])
    if not subnets:
        raise Rejection(400, f"Network {network['id']} requires a subnet in order to boot instances on.")
    if (address := asked.get("fixed_ip")) and any(
        contains(subnet, address) and holder(world, subnet["id"], address) for subnet in subnets
    ):
        raise Rejection(400, f"Fixed IP address {address} is already in use.")


def plug(call: ApiCall, server: Json, asked: Json, groups: list[str]) -> Json:
    """Bind the port asked for, or make one. Much may have changed since the request was checked."""
    world = call.world
    check_request(call, asked)
    if asked.get("port"):
        port = world.ports.rows[asked["port"]]
    else:
        network = world.networks.rows[asked["uuid"]]
        if not call.owns(network) and not shared_with(world, network, server["project_id"]):
            raise Rejection(
                403, f"It is not allowed to create an interface on external network {network['id']}"
            )
        sent: Json = {"network_id": network["id"], "project_id": server["project_id"]}
        if asked.get("fixed_ip"):
            sent["fixed_ips"] = [{"ip_address": asked["fixed_ip"]}]
        port = PORTS.create(call, sent | ({"security_groups": groups} if groups else {}))
        port["_made_for"] = server["id"]
    bound = {
        "device_id": server["id"],
        "device_owner": f"compute:{zone_of(world, server)}",
        "binding:host_id": "simulated",
    }
    slot = 1 + max((each.get("_slot", 0) for each in world.ports.find("device_id", server["id"])), default=0)
    PORTS.save(world, port, bound | {"status": "ACTIVE", "_tag": asked.get("tag"), "_slot": slot})
    return port


def unplug(world: World, server: Json, port: Json) -> None:
    if port.get("_made_for") == server["id"] and not world.trunks.count("port_id", port["id"]):
        PORTS.discard(world, port)
    else:
        PORTS.save(
            world, port, {"device_id": "", "device_owner": "", "binding:host_id": "", "status": "DOWN"}
        )


def _view(call: ApiCall, port: Json) -> Json:
    shown = {"net_id": port["network_id"], "port_id": port["id"], "mac_addr": port["mac_address"]}
    shown |= {"port_state": port["status"], "fixed_ips": port["fixed_ips"]}
    return shown | ({"tag": port.get("_tag")} if call.minor >= 70 else {})


@route(Api.COMPUTE, "GET", "/servers/*/os-interface")
def index(call: ApiCall, server_id: str) -> Reply:
    ports = call.world.ports.find("device_id", get_server(call, server_id)["id"])
    call.needs(Api.NETWORK)
    return Reply(200, {"interfaceAttachments": [_view(call, port) for port in ports]})


@route(Api.COMPUTE, "POST", "/servers/*/os-interface")
def attach(call: ApiCall, server_id: str) -> Reply:
    sent = call.fields("interfaceAttachment", _ATTACHMENT, since={"tag": 49})
    server = get_server(call, server_id)
    require_unlocked(call, server)
    require_state(server, "attach_interface", *RUNNABLE)
    call.needs(Api.NETWORK)
    asked = {"port": sent.get("port_id"), "tag": sent.get("tag")}
    if not asked["port"]:
        asked |= next(iter(only_network(call)), {})
    check_request(call, asked, hot=True)
    return Reply(200, {"interfaceAttachment": _view(call, plug(call, server, asked, []))})


@route(Api.COMPUTE, "DELETE", "/servers/*/os-interface/*")
def detach(call: ApiCall, server_id: str, port_id: str) -> Reply:
    world, server = call.world, get_server(call, server_id)
    require_unlocked(call, server)
    require_state(server, "detach_interface", *RUNNABLE)

    action, fails = record_action(call, server, "detach_interface"), world.faults.strikes(Mishap.DETACH_FAILS)

    def finish() -> None:  # Nova accepts any port id, and finds out only now.
        port = world.ports.get(port_id)
        if port and port["device_id"] == server_id and not (fails or world.faults.is_down(Api.NETWORK)):
            unplug(world, server, port)
        else:
            action["message"] = "Error"

    world.after(world.faults.timings.detach + world.faults.timings.unplug, finish)
    return Reply(202)
