"""OS::Manila::ShareType. Its marker is its description, which only a Manila from Train on can change."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from hearth.cloud.services.manila import SHARE_TYPES, SHARES, UPDATES_TYPES
from hearth.resources.api import (
    Context,
    Holder,
    Json,
    LetGo,
    Props,
    Refused,
    RestType,
    boolean,
    mapping,
    string,
)
from hearth.resources.core.refusals import as_holders
from hearth.resources.helpers.offerings import Offering

_FLAGS = ("driver_handles_share_servers", "snapshot_support")
_OFFERING = Offering(SHARE_TYPES, "extra_specs", "share_type_access", "share_type_access", "project")
_UPDATABLE = replace(SHARE_TYPES, version=UPDATES_TYPES.name)


def _as_specs(values: Json) -> dict[str, str]:
    return {str(key): str(value) for key, value in values.items()}


class ShareType(RestType):
    name = "OS::Manila::ShareType"
    summary = "A class of storage that shares can ask for. Making one needs an admin."
    needs_admin = True
    collection = SHARE_TYPES
    kind = "share_type"
    properties = {
        "name": string("Its name.", required=True),
        "is_public": boolean("Whether every project may use it.", default=True),
        "driver_handles_share_servers": boolean("Whether its shares need a share network.", required=True),
        "snapshot_support": boolean("Whether its shares can have snapshots.", default=True),
        "extra_specs": mapping(
            "Further specs, which select and tune a backend.", update=True, spelling=_as_specs
        ),
    }
    renamed = {"is_public": "share_type_access:is_public"}
    verbatim = ("name", "extra_specs")
    deletes_at_once = True
    lets_go = {"share_type": LetGo("has a generated name for a while", "name")}

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"share_type:{props['name']}"

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        if not await ctx.cloud.offers(UPDATES_TYPES):
            return False
        if (found := await self.read(ctx)) and f"share_type:{found['name']}" in wanted:
            await self.write(ctx, {"name": ctx.generated_name})
        return True

    def wanted(self, props: Props) -> Props:
        """An extra spec overrules the property of its name."""
        specs = _as_specs(props.get("extra_specs", {}))
        return {name: value for name, value in props.items() if name not in _FLAGS or name not in specs} | {
            "extra_specs": specs
        }

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        specs = found["extra_specs"]
        if name == "extra_specs":
            return {key: value for key, value in specs.items() if key not in _FLAGS or key in (wanted or ())}
        return (
            str(specs.get(name)).lower().endswith("true")
            if name in _FLAGS
            else super().actual(found, name, wanted)
        )

    def request(self, ctx: Context) -> Json:
        fields = {name: value for name, value in super().request(ctx).items() if name not in _FLAGS}
        return fields | {"extra_specs": _specs(ctx.props), "description": fields["description"].lstrip()}

    async def write(self, ctx: Context, fields: Json) -> Json:
        return await _UPDATABLE.update(ctx.cloud, ctx.id, fields)

    async def update(self, ctx: Context, found: Json) -> None:
        if "name" in ctx.changed and found["name"] != ctx.props["name"]:  # it is taken back
            await self.write(ctx, {"name": ctx.props["name"]})
        if "extra_specs" in ctx.changed:
            await _OFFERING.set_specs(ctx, found["extra_specs"], _specs(ctx.props))

    async def mark(self, ctx: Context, found: Json) -> None:
        if await ctx.cloud.offers(UPDATES_TYPES):
            await super().mark(ctx, found)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        listed = await SHARE_TYPES.list(ctx.cloud)
        return as_holders("share type", (each for each in listed if each["name"] == ctx.props["name"]))

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        listed = await SHARES.list(ctx.cloud, {"all_tenants": "1", "share_type_id": ctx.id})
        return as_holders("share", (each for each in listed if each["share_type"] == ctx.id))

    def means_in_use(self, refusal: Refused) -> bool:
        return refusal.status == 400


def _specs(props: Props) -> dict[str, str]:
    return _as_specs({name: props[name] for name in _FLAGS} | props.get("extra_specs", {}))
