"""OS::Nova::Flavor. Nova lets the caller choose a flavor's id, so the recorded id serves as its marker."""

from collections.abc import Iterable, Sequence
from typing import Any

from hearth.cloud.services.nova import FLAVORS
from hearth.resources.api import Attribute, Difference, Fault, Json, Props, ResourceType, is_known
from hearth.resources.core.context import Context, random_id
from hearth.resources.core.schema import boolean, differing, integer, list_of, mapping, number, string
from hearth.resources.core.spelling import unordered
from hearth.resources.helpers.metadata import as_text
from hearth.resources.helpers.offerings import Offering

_OFFERING = Offering(FLAVORS, "os-extra_specs", "os-flavor-access", "flavor_access", "tenant")
_FIELDS = {
    **{name: name for name in ("name", "ram", "vcpus", "disk", "swap", "rxtx_factor")},
    "flavorid": "id",
    "ephemeral": "OS-FLV-EXT-DATA:ephemeral",
    "is_public": "os-flavor-access:is_public",
}


class Flavor(ResourceType):
    name = "OS::Nova::Flavor"
    summary = "A size that servers can have. Making one needs an admin."
    needs_admin = True
    properties = {
        "name": string("Its name. By default a generated one."),
        "flavorid": string("Its id. By default a random one."),
        "ram": integer("Memory, in MiB.", required=True),
        "vcpus": integer("The number of CPUs.", required=True),
        "disk": integer("The root disk, in GiB. 0 makes it as large as the image.", default=0),
        "swap": integer("Swap space, in MiB.", default=0),
        "ephemeral": integer("A second local disk, in GiB.", default=0),
        "rxtx_factor": number("Its share of network bandwidth.", default=1.0),
        "extra_specs": mapping(
            "Keys and values for the scheduler and the hypervisor.", update=True, spelling=as_text
        ),
        "is_public": boolean("Whether every project may use it.", default=True),
        "tenants": list_of(
            "The projects that may use a private flavor. By default the Stack's own.",
            string(refers="project"),
            default=[],
            update=True,
            spelling=unordered,
        ),
    }
    attributes = {
        "is_public": Attribute("Whether every project may use it.", _FIELDS["is_public"]),
        "extra_specs": Attribute("Its extra specs."),
    }
    collection = FLAVORS
    kind = "flavor"

    def check(self, props: Props) -> Iterable[Fault]:
        if props["is_public"] is True and props["tenants"] and is_known(props["tenants"]):
            yield Fault("A public flavor takes no tenants: set is_public to false.", ("tenants",))

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"flavor:{name}:{props[name]}" for name in ("name", "flavorid") if props.get(name)]

    def natural_key(self, ctx: Context) -> str | None:
        return ctx.props.get("flavorid") or None  # nobody else has an id that was drawn at random

    async def prepare(self, ctx: Context) -> None:
        ctx.data["name"] = ctx.props.get("name") or ctx.generated_name
        ctx.data.setdefault("id", ctx.props.get("flavorid") or random_id(ctx))

    async def create(self, ctx: Context) -> Json:
        values = ctx.props | {"flavorid": ctx.data["id"], "name": ctx.data["name"]}
        return await FLAVORS.create(ctx.cloud, {field: values[name] for name, field in _FIELDS.items()})

    async def find(self, ctx: Context) -> Sequence[Json]:
        found = await FLAVORS.get(ctx.cloud, ctx.data["id"]) if "id" in ctx.data else None
        return [found] if found and found["name"] == ctx.data["name"] else []

    async def read(self, ctx: Context) -> Json | None:
        found = await FLAVORS.get(ctx.cloud, ctx.id)
        # A chosen id can be used again, by someone else.
        return found if found and found["name"] == ctx.data.get("name", found["name"]) else None

    async def finish(self, ctx: Context, found: Json) -> None:
        await self._bring(ctx, {"tenants", "extra_specs"} if ctx.props.get("extra_specs") else {"tenants"})

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        return await _specs(ctx) if name == "extra_specs" else await super().attribute(ctx, found, name)

    async def update(self, ctx: Context, found: Json) -> None:
        await self._bring(ctx, set(ctx.changed))

    async def _bring(self, ctx: Context, names: set[str]) -> None:
        if "extra_specs" in names:
            await _OFFERING.set_specs(ctx, await _specs(ctx), as_text(ctx.props.get("extra_specs")))
        if "tenants" in names and not ctx.props["is_public"]:
            await _OFFERING.grant(ctx, _wanted_tenants(ctx))

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        expected = {
            "extra_specs": as_text(ctx.props.get("extra_specs")),
            "tenants": sorted(_wanted_tenants(ctx)),
        }
        actual: Json = {"extra_specs": await _specs(ctx)}
        if not (ctx.props["is_public"] or found[_FIELDS["is_public"]]):
            actual["tenants"] = await _OFFERING.projects(ctx)
        return [*await self.read_back(ctx, found), *differing(expected, actual)]

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        shown = found | {"swap": found.get("swap") or 0}
        given = {name: field for name, field in _FIELDS.items() if ctx.props.get(name, "") != ""}
        return differing(ctx.props, {name: shown[field] for name, field in given.items()})

    async def adopt(self, ctx: Context, found: Json) -> None:
        ctx.data["name"] = found["name"]

    async def delete(self, ctx: Context) -> None:
        if await self.read(ctx):
            await FLAVORS.delete(ctx.cloud, ctx.id)


async def _specs(ctx: Context) -> dict[str, str]:
    return dict((await ctx.cloud.compute.get(FLAVORS.at(ctx.id, "os-extra_specs")))["extra_specs"])


def _wanted_tenants(ctx: Context) -> set[str]:
    return set(ctx.props["tenants"] or [ctx.cloud.identity.project_id])
