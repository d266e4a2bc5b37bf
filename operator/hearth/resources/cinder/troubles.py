"""What to tell a user about a volume that is in an error state."""

from contextlib import suppress

from hearth.cloud.services.cinder import VOLUMES
from hearth.resources.api import CloudError, Context, Json
from hearth.resources.core.outcomes import Blocked, Reason, replace_hint

_MESSAGES = "3.5"


async def cinders_word(ctx: Context, volume_id: str) -> str:
    """The latest message that Cinder left for the volume's owner, as a sentence to append."""
    with suppress(CloudError):
        left = await ctx.cloud.volume.list(
            "/messages", "messages", {"resource_uuid": volume_id}, version=_MESSAGES
        )
        if about := [message for message in left if message.get("resource_uuid") == volume_id]:
            latest = max(about, key=lambda message: str(message.get("created_at")))
            return f" Cinder says: {latest.get('user_message')}"
    return ""


async def needs_reset(ctx: Context, found: Json) -> Blocked:
    # Nova cannot detach a volume that is reset to available.
    rest = "in-use" if found["status"].startswith("error") and found.get("attachments") else "available"
    subject = "The volume" if found["id"] == ctx.id else f"Volume {found['id']}"
    message = (
        f"{subject} is in {found['status']}, which only an admin can end: once the backend is in order, "
        f"`openstack volume set --state {rest} {found['id']}`."
    )
    own = ctx.sibling(found["id"]) if found["id"] != ctx.id and ctx.owns(found["id"]) else None
    if own and found["status"] == "error" and rest == "available" and not ctx.stack_deleting:
        message += f" If its data can go, {replace_hint(own.path, own.id)}"
    return Blocked(Reason.NEEDS_ADMIN, message + await cinders_word(ctx, found["id"]))


async def refuse_if_stranded(ctx: Context, found: Json) -> None:
    """For a volume that counted as attached, and then had no attachment. Returns if it has moved on."""
    again = await VOLUMES.get(ctx.cloud, found["id"])
    if again and again["status"] == found["status"]:
        message = f"Nothing is attached. {await needs_reset(ctx, found)}"
        raise Blocked(Reason.NEEDS_ADMIN, message, final=False)  # Cinder may yet catch up
