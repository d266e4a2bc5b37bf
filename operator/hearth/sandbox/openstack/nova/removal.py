"""Deleting a server, and what is left behind when Neutron or Cinder is away at that moment."""

from functools import partial

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cinder.volumes import start_delete
from hearth.sandbox.openstack.core import ApiCall, Mishap, World, route
from hearth.sandbox.openstack.nova.block_devices import disconnect
from hearth.sandbox.openstack.nova.interfaces import unplug
from hearth.sandbox.openstack.nova.states import (
    NEUTRON_AWAY,
    fail,
    get_server,
    require_unlocked,
    save,
    start_task,
)


@route(Api.COMPUTE, "DELETE", "/servers/*")
def delete(call: ApiCall, server_id: str) -> Reply:
    world, server = call.world, get_server(call, server_id)
    require_unlocked(call, server)
    if not (world.faults.soft_delete and server["launched_at"]):
        destroy(world, server)
    elif server["vm_state"] != "soft-delete" and server["task_state"] not in ("soft-deleting", "deleting"):
        finish = partial(save, world, server, vm_state="soft-delete")
        start_task(world, server, "soft-deleting", world.faults.timings.server_delete, finish)
    return Reply(204)


def destroy(world: World, server: Json) -> None:
    if server["vm_state"] == "building" and not server["placed"]:
        _release_volumes(world, server)
        world.servers.remove(server)
    elif server["task_state"] != "deleting" and server["vm_state"] != "deleted":
        start_task(
            world, server, "deleting", world.faults.timings.server_delete, partial(_finish, world, server)
        )


def _finish(world: World, server: Json) -> None:
    faults = world.faults
    if server["placed"] and faults.is_down(Api.NETWORK):
        fail(world, server, NEUTRON_AWAY)
        return
    if faults.strikes(Mishap.SERVER_DELETE_ERROR):
        fail(world, server, "The hypervisor could not destroy the instance.")
        return
    ports = world.ports.find("device_id", server["id"])
    supplied = [port for port in ports if port.get("_made_for") != server["id"]]
    stuck = supplied if supplied and faults.strikes(Mishap.PORTS_STAY_BOUND) else []
    for port in ports:
        if port not in stuck:
            unplug(world, server, port)
    _release_volumes(world, server)
    save(world, server, vm_state="deleted")
    world.after(faults.timings.server_shown_deleted, partial(world.servers.remove, server))


def _release_volumes(world: World, server: Json) -> None:
    for device in world.block_devices.find("server_id", server["id"]):
        disconnect(world, device)
        volume = world.volumes.get(device["volume_id"])
        if volume and device["doomed"] and not world.faults.is_down(Api.VOLUME):
            start_delete(world, volume)  # Nova only logs a refusal.
