"""A server's state machine: what may be asked in which state, and tasks that end later."""

from collections.abc import Callable

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import ApiCall, Rejection, World

RUNNABLE = ("active", "stopped", "paused")
NEUTRON_AWAY = "ConnectFailure"
CELL_AWAY = "Unexpected API Error. <class 'nova.exception.NovaException'>"
_STATUS = {
    "building": "BUILD",
    "stopped": "SHUTOFF",
    "resized": "VERIFY_RESIZE",
    "soft-delete": "SOFT_DELETED",
}
_TASK_STATUS = {
    "rebuilding": "REBUILD",
    "resize_prep": "RESIZE",
    "resize_reverting": "REVERT_RESIZE",
    "rebooting": "REBOOT",
}


def status(server: Json) -> str:
    state = server["vm_state"]
    during_task = None if state == "error" else _TASK_STATUS.get(server["task_state"])
    return during_task or _STATUS.get(state) or str(state).upper()


def get_server(call: ApiCall, server_id: str) -> Json:
    server = call.owned(call.world.servers, server_id, "Instance")
    if is_out_of_sight(call.world, server):
        raise Rejection(500, CELL_AWAY)
    return server


def is_out_of_sight(world: World, server: Json) -> bool:
    """There is one cell, which a server joins when it is given a host."""
    return bool(world.faults.cell_down and server["placed"])


def save(world: World, server: Json, **changes: object) -> None:
    world.servers.update(server, {**changes, "updated": world.stamp()})


def require_unlocked(call: ApiCall, server: Json) -> None:
    if server["locked_by"] and not call.user.admin:
        raise Rejection(409, f"Instance {server['id']} is locked")


def require_state(server: Json, action: str, *allowed: str, idle: bool = True) -> None:
    cannot = f"Cannot '{action}' instance {server['id']} while it is in"
    if server["vm_state"] not in allowed:
        raise Rejection(409, f"{cannot} vm_state {server['vm_state']}")
    if idle and server["task_state"]:
        raise Rejection(409, f"{cannot} task_state {server['task_state']}")


def start_task(
    world: World, server: Json, task: str | None, seconds: float, finish: Callable[[], None]
) -> None:
    """Run `finish` later, unless another task, such as a delete, has taken over by then."""
    turn = world.serial()

    def if_still_current() -> None:
        if server["_turn"] == turn and world.servers.get(server["id"]):
            save(world, server, task_state=None)
            finish()

    save(world, server, task_state=task, _turn=turn)
    world.after(seconds, if_still_current)


def fail(world: World, server: Json, message: str) -> None:
    fault = {"code": 500, "message": message, "created": world.stamp()}
    save(world, server, vm_state="error", task_state=None, fault=fault)


def record_action(call: ApiCall, server: Json, name: str) -> Json:
    """An entry of `os-instance-actions`. Its `message` becomes `Error` if the action fails."""
    action = {"action": name, "instance_uuid": server["id"], "request_id": f"req-{call.world.new_id()}"}
    action |= {"message": None, "start_time": call.world.stamp(".000000"), "user_id": call.user.id}
    server["actions"].insert(0, action)
    return action
