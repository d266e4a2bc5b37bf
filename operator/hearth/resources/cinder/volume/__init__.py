"""OS::Cinder::Volume."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hearth.cloud.services.cinder import VOLUMES
from hearth.resources.api import Context, Failed, Fault, Json, Waiting
from hearth.resources.cinder.attaching import AT_REST
from hearth.resources.cinder.troubles import cinders_word
from hearth.resources.cinder.volume import marker, restoring, schema, state, zone
from hearth.resources.cinder.volume.delete import back_up, clear_dangling, delete
from hearth.resources.cinder.volume.update import relabel, set_read_only, update
from hearth.resources.core.attempts import forget_attempts
from hearth.resources.core.base import SHOW, ResourceType
from hearth.resources.core.context import Peer, Peers
from hearth.resources.core.handover import KEEPS_METADATA, Handover, HeatResource
from hearth.resources.core.holds import Upheaval
from hearth.resources.core.schema import Difference, Effect, Props, differing, known
from hearth.resources.helpers.last_copies import back_in_service
from hearth.resources.helpers.metadata import note_filled_in, wanted_metadata
from hearth.template.data.values import UNKNOWN

_SOURCES = {"image": "imageRef", "snapshot_id": "snapshot_id", "source_volid": "source_volid"}
# Before 3.46, the image of a server that boots from a volume gives an empty volume.
_VERSIONS = {"imageRef": "3.46", "backup_id": "3.47"}
_NOT_TEXT = (SHOW, "display_name", "display_description", "metadata_values", "attachments_list")


class Volume(ResourceType):
    name = "OS::Cinder::Volume"
    summary = "A block storage volume."
    quota = "volumes"
    properties = schema.PROPERTIES
    attributes = schema.ATTRIBUTES
    collection = VOLUMES
    kind = "volume"
    snapshots = True
    restores = 1

    def check(self, props: Props) -> Iterable[Fault]:
        return schema.check(props)

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        """Cinder encrypts no type that has a volume already."""
        if "volume_type" in props:
            yield from peers.naming("OS::Cinder::EncryptedVolumeType", "volume_type", props["volume_type"])

    def demands(self, props: Props) -> Mapping[str, int]:
        size, shown = known(props, "size") or 0, props.get("volume_type")
        typed = [f"_{shown['name']}"] if isinstance(shown, dict) and shown.get("name") else []
        amounts = {self.quota: 1, "gigabytes": size}
        by_type = {name + suffix: amount for suffix in ("", *typed) for name, amount in amounts.items()}
        return by_type | {"per_volume_gigabytes": size}

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        needs_it_free = wanted and any(wanted.get(n) != ctx.props.get(n) for n in ("backup_id", "read_only"))
        found = await self.read(ctx) if needs_it_free else None
        return Upheaval("is detached while it is changed" if found and found.get("attachments") else "")

    def foresee(self, props: Props, attribute: str) -> Any:
        return (props.get("name") or UNKNOWN) if attribute == "display_name" else UNKNOWN

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        if name == "backup_id" and name in new:
            return Effect.REBUILD
        sizes = old.get("size"), new.get("size")
        if name == "size" and all(isinstance(size, int) for size in sizes) and new["size"] < old["size"]:
            return Effect.REFUSE
        return super().effect(name, old, new)

    def holds_data(self, props: Props) -> bool:
        return True

    async def prepare(self, ctx: Context) -> None:
        forget_attempts(ctx)

    async def create(self, ctx: Context) -> Json:
        props = ctx.props
        fields = {name: props[name] for name in ("size", "description", "volume_type") if props.get(name)}
        fields["name"] = props.get("name") or ctx.generated_name
        if not fields["name"]:  # a server's own volume, as Nova would make it
            fields.setdefault("description", "")
        fields["metadata"] = wanted_metadata(ctx) | ctx.marker.metadata
        if "backup_id" in props:
            fields["backup_id"] = props["backup_id"]
        else:
            fields |= {field: props[name] for name, field in _SOURCES.items() if name in props}
        hints = (
            {"OS-SCH-HNT:scheduler_hints": props["scheduler_hints"]} if props.get("scheduler_hints") else {}
        )
        version = next((version for field, version in _VERSIONS.items() if field in fields), None)

        async def post(zone_name: str) -> Json:
            volume = fields | {"availability_zone": zone_name} if zone_name else fields
            reply = await ctx.cloud.volume.post(VOLUMES.path, {"volume": volume, **hints}, version=version)
            return dict(reply["volume"])

        return await zone.create(ctx, post)

    async def read(self, ctx: Context) -> Json | None:
        found = await super().read(ctx)
        return found and marker.as_if_kept(ctx, found)

    async def finish(self, ctx: Context, found: Json) -> None:
        if found["status"].startswith("error"):
            if zone.give_up(ctx, word := await cinders_word(ctx, ctx.id)):
                await delete(ctx)  # the engine then makes it again
            raise Failed(f"The volume is in {found['status']}.{word}")
        await state.require_unheld(ctx, found)
        if found["status"] not in AT_REST:
            raise Waiting(f"the volume is {found['status']}")
        zone.end_trial(ctx)
        back_in_service(ctx)
        await marker.unbind(ctx, found)
        if "backup_id" in ctx.props:
            await relabel(ctx, found, frozenset({"backup_id", "name", "description", "metadata"}))
            ctx.data["backup"] = ctx.props["backup_id"]
        else:
            note_filled_in(ctx, found)
        if "volume_type" in ctx.props:
            state.note_type(ctx, found)
        shown = (found.get("metadata") or {}).get("readonly")
        if "read_only" in ctx.props and shown != str(ctx.props["read_only"]):
            await set_read_only(ctx, ctx.props["read_only"])

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        value = await super().attribute(ctx, found, name)
        if name in _NOT_TEXT:
            return value
        return json.dumps(value) if name == "metadata" else str(value)

    async def update(self, ctx: Context, found: Json) -> None:
        await update(ctx, found)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        actual = {
            name: found.get(name)
            for name in ("name", "description", "size", "availability_zone")
            if str(ctx.props.get(name) or "").strip()
        }
        if "availability_zone" in actual and await zone.fell_back(ctx, found):
            del actual["availability_zone"]
        if "backup_id" not in ctx.props:
            # An image that stands for a snapshot leaves the id of the image that came before it.
            image = not found.get("snapshot_id") and (found.get("volume_image_metadata") or {}).get(
                "image_id"
            )
            sources = found | {"image": image}
            # Cinder forgets a source that was deleted, which changes nothing in the volume.
            actual |= {name: sources[name] for name in _SOURCES if name in ctx.props and sources.get(name)}
        if "read_only" in ctx.props:
            actual["read_only"] = state.is_read_only(found)
        if not await state.has_wanted_type(ctx, found):
            actual["volume_type"] = found.get("volume_type")
        actual["metadata"] = state.metadata_of(ctx, found)[0]
        expected = ctx.props | {"metadata": wanted_metadata(ctx)}
        return differing(expected, actual)

    async def from_heat(self, resource: HeatResource) -> Handover:
        return Handover(resource.id, {KEEPS_METADATA: True})

    async def adopt(self, ctx: Context, found: Json) -> None:
        if ctx.data.pop(KEEPS_METADATA, False):
            note_filled_in(ctx, found)
        if "backup_id" in ctx.props:
            ctx.data["backup"] = ctx.props["backup_id"]

    async def mark(self, ctx: Context, found: Json) -> None:
        await marker.write(ctx, ctx.marker.metadata)

    async def unmark(self, ctx: Context, found: Json) -> None:
        await marker.erase(ctx, found, ctx.marker.bound_to(ctx.id) | ctx.marker.metadata)
        await clear_dangling(ctx, found)

    def copied_by(self, props: Props) -> str:
        return restoring.VolumeSnapshot.name

    async def check_restore(self, ctx: Context, found: Json, copy_id: str) -> None:
        await restoring.check(ctx, found, copy_id)

    async def before_restore(self, ctx: Context, found: Json) -> None:
        await restoring.detach(ctx, found)

    async def restore(self, ctx: Context, found: Json, copy_id: str) -> None:
        await restoring.revert(ctx, found, copy_id)

    async def after_restore(self, ctx: Context, found: Json) -> None:
        await restoring.attach(ctx, found)

    async def snapshot(self, ctx: Context, found: Json) -> None:
        await marker.bind(ctx, found)
        await back_up(ctx, found)

    async def delete(self, ctx: Context) -> None:
        await delete(ctx)
