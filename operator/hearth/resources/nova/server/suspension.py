"""Suspends and resumes a server. One that is neither running nor suspended is left as it is."""

from hearth.resources.api import Blocked, Context, Json, Reason
from hearth.resources.core.attempts import Attempts, busy
from hearth.resources.helpers.servers import changing, fault_of, require_unlocked, task_of
from hearth.resources.nova.server.update import act


async def suspend(ctx: Context, found: Json) -> None:
    if found["status"] == "ERROR" and Attempts(ctx, "suspend").is_open:
        raise Blocked(
            Reason.RESOURCE_ERROR, f"The server fell into ERROR as it was suspended: {fault_of(found)}."
        )
    await switch(ctx, found, "suspend", "ACTIVE", "suspend")


async def resume(ctx: Context, found: Json) -> None:
    await switch(ctx, found, "resume", "SUSPENDED", "resume")


async def switch(ctx: Context, found: Json, key: str, source: str, action: str) -> None:
    """Returns once the server is not in the status `source`. `key` is Nova's name for the action."""
    attempts = Attempts(ctx, action)
    if task := task_of(found):
        raise busy(ctx, f"the server is busy: {task}")
    if found["status"] == "UNKNOWN":
        raise Blocked(Reason.SERVICE_UNAVAILABLE, "Nova cannot reach the server's cell.", final=False)
    if found["status"] != source:
        for each in ("suspend", "resume", "stop", "start"):
            Attempts(ctx, each).end()
        return
    message = f"Nova accepts the request to {action} the server, and does not carry it out."
    attempts.block_if_failing(f"{message} See `openstack server event list {ctx.id}`.")
    await require_unlocked(ctx.cloud, found)
    async with changing(ctx.cloud, ctx.id):
        await act(ctx, {key: None})
    attempts.sent(f"the server is to {action}")
