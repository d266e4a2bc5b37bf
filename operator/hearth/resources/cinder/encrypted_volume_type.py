"""OS::Cinder::EncryptedVolumeType. A volume type has one at most, and lends it its id."""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.cinder import VOLUME_TYPES
from hearth.resources.api import (
    Api,
    Context,
    Difference,
    Feature,
    Json,
    NotFound,
    Props,
    ResourceType,
    integer,
    string,
)
from hearth.resources.cinder.volume_type import volumes_of
from hearth.resources.core.refusals import naming_holders
from hearth.resources.core.schema import differing

_FIELDS = ("provider", "control_location", "cipher", "key_size")


class EncryptedVolumeType(ResourceType):
    name = "OS::Cinder::EncryptedVolumeType"
    summary = "Has the volumes of a type encrypted. Making one needs an admin."
    needs_admin = True
    needs = [Feature(Api.VOLUME)]
    properties = {
        "volume_type": string("The volume type.", required=True, refers="volume_type"),
        "provider": string("The format, such as `luks`.", required=True, update=True),
        "control_location": string(
            "Whether Nova encrypts, at the front end, or Cinder.",
            default="front-end",
            allowed=("front-end", "back-end"),
            update=True,
        ),
        "cipher": string("The cipher.", allowed=("aes-xts-plain64", "aes-cbc-essiv"), update=True),
        "key_size": integer("The length of a key, in bits.", update=True),
    }

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"encryption:{props['volume_type']}"]

    def natural_key(self, ctx: Context) -> str:
        return str(ctx.props["volume_type"])

    async def create(self, ctx: Context) -> Json:
        volume_type, fields = self.natural_key(ctx), {name: ctx.props.get(name) for name in _FIELDS}
        await ctx.cloud.volume.post(VOLUME_TYPES.at(volume_type, "encryption"), {"encryption": fields})
        return fields | {"id": volume_type}

    async def find(self, ctx: Context) -> Sequence[Json]:
        return [found] if (found := await _of(ctx, self.natural_key(ctx))) else []

    async def read(self, ctx: Context) -> Json | None:
        return await _of(ctx, ctx.id)

    async def update(self, ctx: Context, found: Json) -> None:
        changed = (name for name in _FIELDS if name in ctx.changed)
        if fields := {name: ctx.props.get(name) for name in changed if ctx.props.get(name) != found[name]}:
            await ctx.cloud.volume.put(_path(found), {"encryption": fields})

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        shown = found | {"volume_type": found["id"]}
        return differing(ctx.props, {name: shown[name] for name in ctx.props})

    async def delete(self, ctx: Context) -> None:
        if found := await self.read(ctx):
            async with naming_holders(lambda: volumes_of(ctx)):
                await ctx.cloud.volume.delete(_path(found))


def _path(found: Json) -> str:
    return VOLUME_TYPES.at(found["id"], "encryption", "provider")


async def _of(ctx: Context, volume_type: str) -> Json | None:
    try:
        found = await ctx.cloud.volume.get(VOLUME_TYPES.at(volume_type, "encryption"))
    except NotFound as error:
        if not error.names(volume_type):
            raise
        return None
    return found | {"id": volume_type} if found else None
