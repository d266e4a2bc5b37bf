"""Reading and renaming servers, and their metadata and tags."""

import hashlib
import re
from collections.abc import Callable

from hearth.cloud.wire import Api, Json, Reply, version_order
from hearth.sandbox.openstack.core import ApiCall, Rejection, World, filters, route
from hearth.sandbox.openstack.core.paging import PAGING, listing
from hearth.sandbox.openstack.nova import schemas
from hearth.sandbox.openstack.nova.states import (
    CELL_AWAY,
    RUNNABLE,
    get_server,
    is_out_of_sight,
    require_state,
    require_unlocked,
    save,
    status,
)
from hearth.sandbox.openstack.nova.zones import zone_of

_FILTERS = PAGING | {"tags", "name", "status", "changes-since", "all_tenants", "project_id"}
_PLAIN = ("id", "name", "metadata", "user_id", "created", "updated", "key_name", "config_drive")


def _addresses(world: World, ports: list[Json]) -> Json:
    addresses: Json = {}
    for port in sorted(ports, key=lambda port: port.get("_slot", 0)):  # in the order they were plugged in
        floating = [ip["floating_ip_address"] for ip in world.floating_ips.find("port_id", port["id"])]
        addresses.setdefault(world.networks.rows[port["network_id"]]["name"], []).extend(
            {"version": 6 if ":" in ip else 4, "addr": ip, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"]}
            | {"OS-EXT-IPS:type": "floating" if ip in floating else "fixed"}
            for ip in port["_ips"] + floating
        )
    return addresses


def view(call: ApiCall, server: Json) -> Json:
    world, flavor, state = call.world, dict(server["flavor"]), server["vm_state"]
    flavor_id, ports = flavor.pop("id"), world.ports.find("device_id", server["id"])
    # Until a server has a host, Nova keeps its devices in a build request, and does not show them.
    unscheduled = state == "building" and not server["placed"]
    devices = [] if unscheduled else world.block_devices.find("server_id", server["id"])
    shown = {name: server[name] for name in (*_PLAIN, "accessIPv4", "accessIPv6")} | {
        "tenant_id": server["project_id"],
        "status": status(server),
        "links": call.links(f"/servers/{server['id']}"),
        "hostId": hashlib.sha224(server["project_id"].encode()).hexdigest() if server["placed"] else "",
        "image": server["image_id"] and {"id": server["image_id"], "links": []},
        "flavor": flavor if call.minor >= 47 else {"id": flavor_id, "links": []},
        "addresses": {} if state == "building" else _addresses(world, ports),
        "OS-DCF:diskConfig": server["disk_config"],
        "OS-EXT-AZ:availability_zone": zone_of(world, server) if server["placed"] else server["zone"] or "",
        "OS-EXT-STS:vm_state": state,
        "OS-EXT-STS:task_state": server["task_state"],
        "OS-EXT-STS:power_state": {"active": 1, "resized": 1, "paused": 3, "stopped": 4}.get(state, 0),
        "OS-SRV-USG:launched_at": server["launched_at"],
        "OS-SRV-USG:terminated_at": None,
        "os-extended-volumes:volumes_attached": [
            {"id": device["volume_id"]}
            | ({"delete_on_termination": device["doomed"]} if call.minor >= 3 else {})
            for device in devices
        ],
    }
    late = (
        (9, "locked", bool(server["locked_by"])),
        (19, "description", server["description"]),
        (26, "tags", server["tags"]),
        (71, "server_groups", [server["group_id"]] if world.server_groups.get(server["group_id"]) else []),
        (73, "locked_reason", server["locked_reason"]),
    )
    shown |= {name: value for since, name, value in late if call.minor >= since}
    if groups := [group_id for port in ports for group_id in port["security_groups"]]:
        shown["security_groups"] = [{"name": world.security_groups.rows[g]["name"]} for g in groups]
    if state in ("error", "deleted") and server["fault"]:
        shown["fault"] = server["fault"]
    elif state in ("active", "building", "resized"):
        shown["progress"] = 0
    if call.user.admin and call.minor >= 3:
        shown["OS-EXT-SRV-ATTR:user_data"] = server["user_data"]
    return shown


def _summary(call: ApiCall, server: Json) -> Json:
    return {"id": server["id"], "name": server["name"], "links": call.links(f"/servers/{server['id']}")}


@route(Api.COMPUTE, "GET", "/servers")
@route(Api.COMPUTE, "GET", "/servers/detail")
def index(call: ApiCall) -> Reply:
    world, tagged = call.world, call.minor >= 26
    if call.minor >= 75 and (unknown := sorted(call.query.keys() - _FILTERS)):
        raise Rejection(400, f"Invalid input for query parameters. {unknown[0]!r} was unexpected")
    rows = filters.select(world.servers, call.scope() + (filters.tag_choices(call) if tagged else []))
    if "changes-since" not in call.query:
        rows = [server for server in rows if server["vm_state"] not in ("soft-delete", "deleted")]
    unseen = [server for server in rows if is_out_of_sight(world, server)]
    rows = [server for server in rows if not is_out_of_sight(world, server)]
    if unseen and version_order(world.faults.newest.get(Api.COMPUTE, "2.69")) < version_order("2.69"):
        raise Rejection(500, CELL_AWAY)
    if name := call.param("name"):
        try:
            rows = [server for server in rows if re.search(name, server["name"], re.IGNORECASE)]
        except re.error:
            raise Rejection(
                400, f"Invalid input for query parameters name. {name!r} is not a 'regex'"
            ) from None
    if wanted := call.query.get("status"):
        rows = [server for server in rows if filters.equals(status(server), wanted)]
    if "detail" in call.path and rows:
        call.needs(Api.NETWORK)
    reply = listing(call, "servers", world.servers, rows, view if "detail" in call.path else _summary)
    if call.minor >= 69 and not call.query:
        reply.body["servers"][:0] = map(_partial_view, unseen)
    return reply


def _partial_view(server: Json) -> Json:
    """What Nova knows of a server without its cell."""
    return {
        "id": server["id"],
        "status": "UNKNOWN",
        "tenant_id": server["project_id"],
        "created": server["created"],
    }


@route(Api.COMPUTE, "GET", "/servers/*")
def show(call: ApiCall, server_id: str) -> Reply:
    if call.minor >= 69 and is_out_of_sight(
        call.world, row := call.owned(call.world.servers, server_id, "Instance")
    ):
        return Reply(200, {"server": _partial_view(row)})
    server = get_server(call, server_id)
    call.needs(Api.NETWORK)
    return Reply(200, {"server": view(call, server)})


@route(Api.COMPUTE, "PUT", "/servers/*")
def update(call: ApiCall, server_id: str) -> Reply:
    changes = call.fields("server", schemas.CHANGEABLE, since=schemas.SINCE)
    server = get_server(call, server_id)
    save(call.world, server, disk_config=changes.pop("OS-DCF:diskConfig", server["disk_config"]), **changes)
    return show(call, server_id)


@route(Api.COMPUTE, "GET", "/servers/*/os-instance-actions")
def actions(call: ApiCall, server_id: str) -> Reply:
    return Reply(200, {"instanceActions": get_server(call, server_id)["actions"]})


def _edit(call: ApiCall, server_id: str, field: str, change: Callable[..., object]) -> Json:
    server = get_server(call, server_id)
    if field == "metadata":
        require_unlocked(call, server)
    else:
        call.require_version(26)
    require_state(server, f"update {field}", *RUNNABLE, "suspended", idle=field == "metadata")
    value = call.checked(
        schemas.metadata if field == "metadata" else schemas.tags, change(server[field]), field
    )
    save(call.world, server, **{field: value})
    return {field: value}


@route(Api.COMPUTE, "POST", "/servers/*/metadata")
def merge_metadata(call: ApiCall, server_id: str) -> Reply:
    sent = call.read("metadata", schemas.metadata)
    return Reply(200, _edit(call, server_id, "metadata", lambda old: old | sent))


@route(Api.COMPUTE, "PUT", "/servers/*/metadata")
def replace_metadata(call: ApiCall, server_id: str) -> Reply:
    sent = call.read("metadata", schemas.metadata)
    return Reply(200, _edit(call, server_id, "metadata", lambda _: sent))


@route(Api.COMPUTE, "PUT", "/servers/*/tags")
def replace_tags(call: ApiCall, server_id: str) -> Reply:
    return Reply(200, _edit(call, server_id, "tags", lambda _: sorted(set(call.read("tags", schemas.tags)))))


@route(Api.COMPUTE, "DELETE", "/servers/*/tags/*")
def delete_tag(call: ApiCall, server_id: str, tag: str) -> Reply:
    present = tag in get_server(call, server_id)["tags"]
    _edit(call, server_id, "tags", lambda old: [other for other in old if other != tag])
    if not present:
        raise Rejection(404, f"Instance {server_id} has no tag '{tag}'")
    return Reply(204)
