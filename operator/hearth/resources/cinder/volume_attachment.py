"""OS::Cinder::VolumeAttachment. Its natural key is the pair of server and volume."""

from collections.abc import Iterable, Sequence
from typing import Any

from hearth.cloud.services.cinder import VOLUMES
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Api, Context, Feature, Json, LetGo, Refused, ResourceType, Upheaval
from hearth.resources.cinder import attaching
from hearth.resources.core.attempts import forget_attempts
from hearth.resources.core.base import Listing
from hearth.resources.core.handover import Handover, HeatResource
from hearth.resources.core.outcomes import Blocked, Holder, InUse, Reason, Waiting
from hearth.resources.core.schema import Effect, Props, string


class VolumeAttachment(ResourceType):
    name = "OS::Cinder::VolumeAttachment"
    summary = "Attaches a volume to a server."
    properties = {
        "instance_uuid": string("The server.", required=True, update=True, refers="server"),
        "volume_id": string("The volume.", required=True, update=True, refers="volume"),
        "mountpoint": string("The device to ask for, such as `/dev/vdb`. It is only a hint.", update=True),
    }
    needs = [Feature(Api.COMPUTE, attaching.MULTIATTACH), Feature(Api.VOLUME)]
    is_link = True
    lets_go = {"volume": LetGo("is detached first")}
    shares_ids = True  # the attachments of a multiattach volume

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        # The volume's id is the attachment's, so Heat too ends up with another one.
        return Effect.REPLACE if name == "volume_id" else Effect.UPDATE

    def foresee_reference(self, props: Props) -> Any:
        return props["volume_id"]

    def reference(self, ctx: Context) -> Any:
        return ctx.props["volume_id"]

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"volume:{props['volume_id']}"
        if device := props.get("mountpoint"):
            yield f"device:{props['instance_uuid']}:{device}"

    def natural_key(self, ctx: Context) -> str:
        return f"{ctx.props['instance_uuid']}:{ctx.props['volume_id']}"

    async def key_taken(self, ctx: Context) -> Blocked | Waiting:
        server_id, volume_id, _ = _link(ctx.props)
        await attaching.explain_refused_attach(ctx, server_id, volume_id)
        message = f"Nova still lists volume {volume_id} on server {server_id}, though Cinder does not."
        return Blocked(Reason.IN_USE, message, final=False)

    async def prepare(self, ctx: Context) -> None:
        forget_attempts(ctx)

    async def create(self, ctx: Context) -> Json:
        await attaching.request_attach(ctx, *_link(ctx.props))
        return _shown(ctx, None)

    async def find(self, ctx: Context) -> Sequence[Json]:
        # Nova records the link before it answers, and Cinder only once it is complete.
        server = await SERVERS.read(ctx.cloud, ctx.props["instance_uuid"])
        linked = server and ctx.props["volume_id"] in attaching.volumes_of(server)
        return [_shown(ctx, None)] if linked else []

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        volume = await VOLUMES.read(ctx.cloud, ctx.props["volume_id"])
        link = attaching.link_in(volume, ctx.props["instance_uuid"])
        if link or (volume and ctx.earlier) or attaching.has_just_begun(ctx, volume):
            return _shown(ctx, link)  # while it moves, it may be attached nowhere
        return next(iter(await self.find(ctx)), None)

    async def finish(self, ctx: Context, found: Json) -> None:
        await attaching.attach(ctx, *_link(ctx.props))

    async def update(self, ctx: Context, found: Json) -> None:
        server_id, volume_id, device = _link(ctx.props)
        # The device that Nova reports need not be the one asked for, so the record says what is in place.
        if ctx.data.get("moving_to") != [server_id, device]:
            for former in dict.fromkeys(props["instance_uuid"] for props in ctx.earlier):
                await _leave(ctx, former)
            ctx.data["moving_to"] = [server_id, device]
            await ctx.save()
        await attaching.attach(ctx, server_id, volume_id, device)
        forget_attempts(ctx)

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        return [
            (
                {"id": attaching.attachment_id(volume["id"])},
                {"instance_uuid": link["server_id"], "volume_id": volume["id"]},
            )
            for volume in await listing(VOLUMES)
            for link in volume.get("attachments") or ()
            if link.get("server_id") and not str(link.get("device")).endswith("da")  # a root disk
        ]

    async def from_heat(self, resource: HeatResource) -> Handover:
        return Handover(attaching.attachment_id(resource.id))

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        return Upheaval("is detached, and attached again" if wanted and wanted != ctx.props else "")

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        await attaching.detach(ctx, ctx.props["instance_uuid"], ctx.props["volume_id"])
        return False

    async def regain(self, ctx: Context, found: Json) -> None:
        """A detach cannot be called off. Once it is over, the attachment is missed and made again."""
        if (await VOLUMES.read(ctx.cloud, ctx.props["volume_id"]) or {}).get("status") == "detaching":
            raise Waiting(f"volume {ctx.props['volume_id']} is detaching")

    async def delete(self, ctx: Context) -> None:
        for server_id in dict.fromkeys(props["instance_uuid"] for props in (*ctx.earlier, ctx.props)):
            # A server's delete frees its volumes. In an update that cannot be counted on: a revert keeps it.
            server = ctx.sibling(server_id) if ctx.stack_deleting and ctx.expendable(server_id) else None
            if server is None:
                await _leave(ctx, server_id)
            elif not ctx.leaving(ctx.props["volume_id"]):
                attaching.spare(server, [ctx.props["volume_id"]])
                await server.save()


async def _leave(ctx: Context, server_id: str) -> None:
    """A server that is leaving goes first if it does not let go: its delete works in any state."""
    volume_id = ctx.props["volume_id"]
    try:
        await attaching.detach(ctx, server_id, volume_id)
    except (Blocked, Refused, Waiting) as obstacle:
        under_way = isinstance(obstacle, Waiting) and attaching.is_detaching(ctx, volume_id)
        if ctx.leaving(server_id) and not under_way:
            raise InUse([Holder("server", server_id)]) from obstacle
        raise


def _link(props: Props) -> tuple[str, str, str | None]:
    return props["instance_uuid"], props["volume_id"], props.get("mountpoint")


def _shown(ctx: Context, link: Json | None) -> Json:
    server_id, volume_id, _ = _link(ctx.props)
    return {
        "id": attaching.attachment_id(volume_id),
        "serverId": server_id,
        "volumeId": volume_id,
        "device": link.get("device") if link else None,
    }
