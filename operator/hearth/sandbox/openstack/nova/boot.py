"""Creating a server: the checks of the POST, then scheduling, networking and volumes."""

from functools import partial
from typing import Any

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cinder import volumes
from hearth.sandbox.openstack.core import ApiCall, Mishap, Rejection, checks, route
from hearth.sandbox.openstack.glance import usable_image
from hearth.sandbox.openstack.neutron.security_groups import default_group
from hearth.sandbox.openstack.nova import block_devices, interfaces, zones
from hearth.sandbox.openstack.nova.disks import asked_volumes
from hearth.sandbox.openstack.nova.flavors import embedded, get_flavor
from hearth.sandbox.openstack.nova.keypairs import find_keypair
from hearth.sandbox.openstack.nova.schemas import SERVER, SINCE
from hearth.sandbox.openstack.nova.states import NEUTRON_AWAY, fail, record_action, save, start_task

NO_HOST = "No valid host was found. There are not enough hosts available."


@route(Api.COMPUTE, "POST", "/servers")
def create(call: ApiCall) -> Reply:
    world = call.world
    sent = call.fields(
        "server", SERVER, ("name", "flavorRef", *(("networks",) if call.minor >= 37 else ())), SINCE
    )
    hints = call.body.get("os:scheduler_hints") or call.body.get("OS-SCH-HNT:scheduler_hints") or {}
    hints = call.checked(checks.mapping(), hints, "os:scheduler_hints")
    if unknown := [key for key in call.body if key != "server" and not key.endswith(":scheduler_hints")]:
        raise Rejection(400, f"Additional properties are not allowed ({unknown[0]!r} was unexpected)")
    if "personality" in sent and call.minor >= 57:
        raise Rejection(400, "Additional properties are not allowed ('personality' was unexpected)")
    flavor = embedded(get_flavor(call, sent["flavorRef"]))
    disks = asked_volumes(call, sent, flavor)
    image_id = ""
    if not any(disk.get("boot_index") == 0 for disk in disks):
        if not (image_id := sent.get("imageRef", "")):
            raise Rejection(400, "Missing imageRef attribute")
        check_image(call, image_id, flavor)
    supplied = [world.volumes.rows[disk["uuid"]] for disk in disks if disk["source_type"] == "volume"]
    sent["availability_zone"] = zones.choose(world, sent.get("availability_zone"), supplied)
    if "key_name" in sent and not find_keypair(call, sent["key_name"]):
        raise Rejection(400, "Invalid key_name provided.")
    if "group" in hints:
        call.owned(
            world.server_groups, call.checked(checks.uuid, hints["group"], "group"), "Instance group", 400
        )
    call.needs(Api.NETWORK)
    names = [group["name"] for group in sent.get("security_groups", ())]
    groups, networks = [group_id(call, name, 400) for name in names], _networks(call, sent)
    check_quota(call, 1, flavor["vcpus"], flavor["ram"])

    server = _new_server(call, sent) | {"flavor": flavor, "image_id": image_id, "hints": hints}
    server = world.servers.add(server | {"group_id": hints.get("group")})
    root_name = next((disk["device"] for disk in disks if disk.get("boot_index") == 0), None)
    server["disk_prefix"] = "vd" if "vd" in (root_name or "") else "sd"
    record_action(call, server, "create")
    for disk in disks:
        if disk["source_type"] == "volume":
            block_devices.add_device(world, server, world.volumes.rows[disk["uuid"]], disk)
    seconds, doomed = world.faults.timings.server_build, world.faults.strikes(Mishap.SERVER_BUILD_ERROR)
    place = partial(_place, call, server, networks, groups, disks, seconds * 0.75)
    start_task(
        world, server, "scheduling", seconds / 4, partial(fail, world, server, NO_HOST) if doomed else place
    )
    shown = {"id": server["id"], "links": call.links(f"/servers/{server['id']}")}
    shown |= {
        "OS-DCF:diskConfig": server["disk_config"],
        "adminPass": sent.get("adminPass") or world.hex_id()[:12],
    }
    return Reply(
        202, {"server": shown | {"security_groups": [{"name": name} for name in names or ["default"]]}}
    )


def _new_server(call: ApiCall, sent: Json) -> Json:
    world = call.world
    server: Json = {"id": world.new_id(), "project_id": call.user.project_id, "user_id": call.user.id}
    server |= {name: sent.get(name) for name in ("name", "description", "key_name", "user_data")}
    server |= {name: sent.get(name, "") for name in ("accessIPv4", "accessIPv6")}
    server |= {"metadata": sent.get("metadata", {}), "tags": sorted(set(sent.get("tags", ()))), "actions": []}
    server |= {"config_drive": "True" if sent.get("config_drive") else "", "created": world.stamp()}
    server |= {"disk_config": sent.get("OS-DCF:diskConfig", "MANUAL"), "zone": sent.get("availability_zone")}
    server |= dict.fromkeys(("task_state", "locked_by", "locked_reason", "fault", "launched_at"))
    return server | {"vm_state": "building", "placed": False, "_serial": world.serial()}


def check_image(call: ApiCall, image_id: str, flavor: Json) -> None:
    call.needs(Api.IMAGE)
    image = usable_image(call, image_id)
    if image is None:
        raise Rejection(400, "Can not find requested image")
    if image["status"] != "active":
        raise Rejection(400, f"Image {image_id} is not active.")
    if image["min_ram"] > flavor["ram"] or image["min_disk"] > flavor["disk"] > 0:
        raise Rejection(400, "Flavor's memory or disk is too small for requested image.")


def check_quota(call: ApiCall, instances: int, cores: int, ram: int) -> None:
    world, project = call.world, call.user.project_id
    for name, size, asked in (("instances", None, instances), ("cores", "vcpus", cores), ("ram", "ram", ram)):
        if asked > 0 and (limit := world.quota(project, name)) >= 0:
            used = sum(s["flavor"][size] if size else 1 for s in world.servers.find("project_id", project))
            if used + asked > limit:
                raise Rejection(
                    403, f"Quota exceeded for {name}: Requested {asked}, but used {used} of {limit}"
                )


def group_id(call: ApiCall, name: str, missing: int) -> str:
    """A security group of the project, by id or name."""
    groups, project = call.world.security_groups, call.user.project_id
    if name == "default":
        return str(default_group(call.world, project)["id"])
    found = [g for g in groups.find("id", name) or groups.find("name", name) if g["project_id"] == project]
    if len(found) > 1:
        raise Rejection(409, f"Multiple security groups found matching '{name}'.")
    if not found:
        raise Rejection(missing, f"Unable to find security_group with name or id '{name}'")
    return str(found[0]["id"])


def _networks(call: ApiCall, sent: Json) -> list[Json]:
    asked: Any = sent.get("networks", [])
    if isinstance(asked, str) and call.minor < 37:
        raise Rejection(400, f"Invalid input for field/attribute networks. {asked!r} is not of type 'array'")
    if asked == "none":
        return []
    networks: list[Json] = interfaces.only_network(call) if asked in ("auto", []) else asked
    if asked == "auto" and not networks:
        raise Rejection(400, f"Unable to automatically allocate a network for project {call.user.project_id}")
    for network in networks:
        interfaces.check_request(call, network)
    ports = [network["port"] for network in networks if network.get("port")]
    if len(set(ports)) < len(ports):
        raise Rejection(400, "A port is named twice.")
    if call.minor < 72 and any(call.world.ports.rows[port].get("_guarantees_bandwidth") for port in ports):
        raise Rejection(400, "Ports having resource requests are not supported until microversion 2.72.")
    return networks


def _place(
    call: ApiCall, server: Json, networks: list[Json], groups: list[str], disks: list[Json], seconds: float
) -> None:
    world, made = call.world, []
    save(world, server, placed=True)
    try:
        if world.faults.is_down(Api.NETWORK):
            raise Rejection(500, NEUTRON_AWAY)
        for network in networks:
            interfaces.plug(call, server, network, groups)
        for disk in disks:
            if disk["source_type"] != "volume":
                call.needs(Api.VOLUME)
                key = {"image": "imageRef", "snapshot": "snapshot_id"}.get(disk["source_type"], "blank")
                sent = {key: disk.get("uuid"), "size": disk.get("volume_size"), "name": "", "description": ""}
                made.append(
                    (volumes.VOLUMES.create(call, sent | {"volume_type": disk.get("volume_type")}), disk)
                )
    except Rejection as refusal:
        _abort(call, server, refusal.message)
    else:
        start_task(world, server, "spawning", seconds, partial(_spawn, call, server, made))


def _spawn(call: ApiCall, server: Json, made: list[tuple[Json, Json]]) -> None:
    world = call.world
    if any(volume["status"] == "creating" and world.volumes.get(volume["id"]) for volume, _ in made):
        start_task(world, server, "block_device_mapping", 0.5, partial(_spawn, call, server, made))
        return
    try:
        for volume, disk in made:
            volumes.require_status(volumes.VOLUMES.get(call, volume["id"]), "available")
            block_devices.add_device(world, server, volume, disk)
        for device in world.block_devices.find("server_id", server["id"]):
            if not block_devices.connect(world, device):
                raise Rejection(500, "Failure prepping block device.")
    except Rejection as refusal:
        _abort(call, server, refusal.message)
    else:
        save(world, server, vm_state="active", launched_at=world.stamp(".000000"))


def _abort(call: ApiCall, server: Json, reason: str) -> None:
    world = call.world
    if not world.faults.is_down(Api.NETWORK):
        for port in world.ports.find("device_id", server["id"]):
            interfaces.unplug(world, server, port)
    fail(world, server, f"Build of instance {server['id']} aborted: {reason}")
