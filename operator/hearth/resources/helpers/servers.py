"""What Nova's 409 means for a server: it is busy, locked, or in a state that allows no such thing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from hearth.cloud.client import Cloud
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Blocked, CloudError, Conflict, Context, Holder, Json, Reason, Waiting

DETACH_PATIENCE = 180.0
"""Nova asks a guest for a device 8 times, and gives it 20 s each time."""
_LOCK_REASONS = "2.73"


def task_of(server: Json) -> str:
    """What Nova is doing to the server, if anything."""
    return server.get("OS-EXT-STS:task_state") or ("building" if server["status"] == "BUILD" else "")


def fault_of(server: Json) -> str:
    return str((server.get("fault") or {}).get("message") or "Nova gives no cause").rstrip(".")


def server_holder(server: Json) -> Holder:
    return Holder("server", server["id"], server.get("name") or "")


async def wake_if_hibernating(ctx: Context, server: Json) -> None:
    """For a delete that needs the guest. Nova takes nothing from a suspended server, for instance."""
    own = ctx.sibling(server["id"])
    if own and own.asleep and server["status"] == "SUSPENDED":
        if not task_of(server):
            async with changing(cloud := await own.login(), own.id):
                await cloud.compute.post(SERVERS.at(own.id, "action"), {"resume": None})
        raise Waiting(f"{own.path} is being resumed for this")


async def require_unlocked(cloud: Cloud, server: Json) -> None:
    """Before a call that takes something from a server. Nova would let an admin's credentials through."""
    if server.get("locked"):
        raise await _locked(cloud, server)


async def _locked(cloud: Cloud, server: Json) -> Blocked:
    """Nova does not show who set a lock, and the only way to find out would be to lift it."""
    reason = ""
    with suppress(CloudError):
        shown = await cloud.compute.get(SERVERS.at(server["id"]), version=_LOCK_REASONS)
        reason = shown["server"].get("locked_reason") or ""
    return Blocked(
        Reason.IN_USE,
        f"The {server_holder(server)} is locked{f' ({reason})' if reason else ''}. Any member of the project "
        f"can lift a member's lock with `openstack server unlock {server['id']}`; only an admin can lift an "
        "admin's.",
        held_by=[Holder("lock", server["id"], reason)],
    )


@asynccontextmanager
async def changing(cloud: Cloud, server_id: str) -> AsyncIterator[None]:
    """Around calls that change a server, to turn a conflict into its true cause."""
    try:
        yield
    except Conflict as conflict:
        server = await SERVERS.get(cloud, server_id)
        if server and server.get("locked"):
            raise await _locked(cloud, server) from conflict
        if server is None or task_of(server) or "task_state" in conflict.detail:
            raise Waiting(f"server {server_id} is busy") from conflict
        if server["status"] == "ERROR":
            message = f"The {server_holder(server)} is in ERROR: {fault_of(server)}."
            raise Blocked(Reason.RESOURCE_ERROR, message, held_by=[server_holder(server)]) from conflict
        raise Blocked(Reason.REJECTED, str(conflict), final=False) from conflict
