"""What to tell a user about a volume that is in an error state."""

from contextlib import suppress

from hearth.cloud.errors import CloudError
from hearth.cloud.wire import Json
from hearth.resources.context import Context
from hearth.resources.outcomes import Blocked, Reason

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
    return Blocked(
        Reason.NEEDS_ADMIN,
        f"{subject} is in {found['status']}, which only an admin can end: once the backend is in order, "
        f"`openstack volume set --state {rest} {found['id']}`.{await cinders_word(ctx, found['id'])}",
    )


async def stranded(ctx: Context, found: Json) -> Blocked:
    """For a volume that counts as attached, and has no attachment. Cinder may yet catch up."""
    return Blocked(Reason.NEEDS_ADMIN, f"Nothing is attached. {await needs_reset(ctx, found)}", final=False)
