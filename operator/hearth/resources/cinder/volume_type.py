"""OS::Cinder::VolumeType. Its marker ends its description."""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.cinder import VOLUME_TYPES, VOLUMES
from hearth.resources.api import (
    Context,
    Fault,
    Holder,
    InUse,
    Json,
    Refused,
    ResourceType,
    marker_of,
    unmarked,
)
from hearth.resources.core.base import Listing
from hearth.resources.core.holds import LetGo
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import Difference, Props, boolean, differing, list_of, mapping, string
from hearth.resources.core.spelling import trimmed, unordered
from hearth.resources.helpers.metadata import as_text, wanted_metadata
from hearth.resources.helpers.offerings import Offering
from hearth.template.data.values import is_known

_IS_PUBLIC = "os-volume-type-access:is_public"
_OFFERING = Offering(
    VOLUME_TYPES, "extra_specs", "os-volume-type-access", "volume_type_access", "project", ".json"
)


class VolumeType(ResourceType):
    name = "OS::Cinder::VolumeType"
    summary = "A class of storage that volumes can ask for. Making one needs an admin."
    properties = {
        "name": string("Its name.", required=True, update=True),
        "description": string("Free text about it.", update=True, spelling=trimmed),
        "metadata": mapping(
            "Its extra specs, which select and tune a backend.", update=True, spelling=as_text
        ),
        "is_public": boolean("Whether every project may use it.", default=True, update=True),
        "projects": list_of(
            "The projects that may use a private type.",
            string(refers="project"),
            default=[],
            update=True,
            spelling=unordered,
        ),
    }
    collection = VOLUME_TYPES
    carries_marker = needs_admin = True
    kind = "volume_type"

    def check(self, props: Props) -> Iterable[Fault]:
        if props["is_public"] is True and props["projects"] and is_known(props["projects"]):
            yield Fault("A public volume type takes no projects: set is_public to false.", ("projects",))

    lets_go = {"volume_type": LetGo("has a generated name for a while", "name")}

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        if (found := await self.read(ctx)) and f"volume_type:{found['name']}" in wanted:
            await VOLUME_TYPES.update(ctx.cloud, ctx.id, {"name": ctx.generated_name})
        return True

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"volume_type:{props['name']}"]

    async def create(self, ctx: Context) -> Json:
        fields = {
            "name": ctx.props["name"],
            "description": _described(ctx, ctx.props.get("description")),
            "extra_specs": wanted_metadata(ctx),
            _IS_PUBLIC: ctx.props["is_public"],
        }
        return await VOLUME_TYPES.create(ctx.cloud, fields)

    async def find(self, ctx: Context) -> Sequence[Json]:
        listed = await VOLUME_TYPES.list(ctx.cloud, {"is_public": "None"})
        return [found for found in listed if marker_of(found) == ctx.marker]

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        return [(found, {}) for found in await listing(VOLUME_TYPES, is_public="None")]

    async def finish(self, ctx: Context, found: Json) -> None:
        await _grant(ctx)

    async def update(self, ctx: Context, found: Json) -> None:
        wanted = {
            "name": ctx.props["name"],
            "description": _described(ctx, ctx.props.get("description")),
            "is_public": ctx.props["is_public"],
        }
        shown = found | {"description": _described(ctx, unmarked(found)["description"])}
        changed = sorted(ctx.changed & wanted.keys())
        if fields := {name: wanted[name] for name in changed if wanted[name] != shown[name]}:
            await VOLUME_TYPES.update(ctx.cloud, ctx.id, fields)
        if "metadata" in ctx.changed:
            await _OFFERING.set_specs(ctx, found.get("extra_specs") or {}, wanted_metadata(ctx))
        if ctx.changed & {"projects", "is_public"}:
            await _grant(ctx)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        is_public = found["is_public"] or ctx.props["is_public"]
        actual = {} if is_public else {"projects": await _OFFERING.projects(ctx)}
        expected = {"projects": sorted(set(ctx.props["projects"]))}
        return [*await self.read_back(ctx, found), *differing(expected, actual)]

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        actual = {
            "name": found["name"],
            "is_public": found["is_public"],
            "metadata": found.get("extra_specs") or {},
        }
        expected = ctx.props | {"metadata": wanted_metadata(ctx)}
        shortened = unmarked({"description": _described(ctx, ctx.props.get("description"))})["description"]
        if ctx.props.get("description") and found["description"] != shortened:
            actual["description"] = found["description"]
        return differing(expected, actual)

    async def mark(self, ctx: Context, found: Json) -> None:
        plain = unmarked(found)["description"]
        if ctx.marker.fits(plain):  # a marker is not worth losing the end of someone's text
            await VOLUME_TYPES.update(ctx.cloud, ctx.id, {"description": _described(ctx, plain)})

    async def unmark(self, ctx: Context, found: Json) -> None:
        await VOLUME_TYPES.update(ctx.cloud, ctx.id, {"description": unmarked(found)["description"] or ""})

    async def delete(self, ctx: Context) -> None:
        try:
            await VOLUME_TYPES.delete(ctx.cloud, ctx.id)
        except Refused as refusal:
            if refusal.status == 400 and (holders := await volumes_of(ctx)):
                raise InUse(holders) from refusal
            raise


async def volumes_of(ctx: Context) -> list[Holder]:
    """Every project's volumes of the type that has the resource's id."""
    if (found := await VOLUME_TYPES.read(ctx.cloud, ctx.id)) is None:
        return []
    volumes = await VOLUMES.list(ctx.cloud, {"all_tenants": "true"})
    return as_holders("volume", (each for each in volumes if each["volume_type"] in (ctx.id, found["name"])))


def _described(ctx: Context, text: str | None) -> str:
    """Cinder takes a line break only at the very end, which is the marker's place."""
    return ctx.marker.describe((text or "").strip()).lstrip()


async def _grant(ctx: Context) -> None:
    if not ctx.props["is_public"]:
        await _OFFERING.grant(ctx, ctx.props["projects"])
