"""OS::Cinder::QoSSpecs, and the association that gives them to volume types.

Their keys go to the storage driver, so none is a marker. They are known by their name, which is unique.
"""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.cinder import QOS_SPECS
from hearth.resources.api import (
    Api,
    Context,
    Difference,
    Fault,
    Feature,
    Holder,
    Json,
    NotFound,
    Props,
    list_of,
    mapping,
    string,
    unordered,
)
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import differing, known
from hearth.resources.helpers.entries import Entries, EntriesType, lacking
from hearth.resources.helpers.metadata import as_text

_ASSOCIATION = "association"
_DEFAULT = {"consumer": "back-end"}


class QoSSpecs(KeyedType):
    name = "OS::Cinder::QoSSpecs"
    summary = "Limits on the speed of volumes. Making them needs an admin."
    collection = QOS_SPECS
    kind = "qos_specs"
    properties = {
        "name": string("Their name. By default a generated one."),
        "specs": mapping(
            "The limits, and as `consumer` who keeps them.", required=True, update=True, spelling=as_text
        ),
    }
    key = ("name",)
    apart = ("specs",)
    needs_admin = deletes_at_once = True

    def check(self, props: Props) -> Iterable[Fault]:
        if "name" in (known(props, "specs") or ()):
            yield Fault("Cinder takes no key called name in specs.", ("specs", "name"))

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"qos_specs:{props['name']}"] if props.get("name") else []

    def request(self, ctx: Context) -> Json:
        return as_text(ctx.props["specs"]) | {"name": ctx.props.get("name") or ctx.generated_name}

    async def matching(self, ctx: Context, key: Json) -> Sequence[Json]:
        return [found for found in await QOS_SPECS.list(ctx.cloud) if found["name"] == key["name"]]

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        return as_holders("volume qos", await self.matching(ctx, self.request(ctx)))

    async def update(self, ctx: Context, found: Json) -> None:
        wanted, present = _wanted(ctx), _present(found)
        if surplus := sorted(present.keys() - wanted.keys()):
            await ctx.cloud.volume.put(QOS_SPECS.at(ctx.id, "delete_keys"), {"keys": surplus})
        if changes := dict(sorted(wanted.items() - present.items())):
            await QOS_SPECS.update(ctx.cloud, ctx.id, changes)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        specs = differing({"specs": _wanted(ctx)}, {"specs": _present(found)})
        return [*await super().differences(ctx, found), *specs]

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        holders = []
        for each in await _associated(ctx, ctx.id):
            own = [other.id for other in ctx.contenders(f"{_ASSOCIATION}:{ctx.id}:{each['id']}") if other.id]
            holders += [Holder("qos association", other) for other in own] or as_holders(
                "volume type", [each]
            )
        return holders


class QoSAssociation(EntriesType):
    name = "OS::Cinder::QoSAssociation"
    summary = "Gives QoS specs to volume types. Making one needs an admin."
    needs = [Feature(Api.VOLUME)]
    properties = {
        "qos_specs": string("The QoS specs.", required=True, refers="qos_specs"),
        "volume_types": list_of(
            "The volume types.", string(refers="volume_type"), required=True, update=True, spelling=unordered
        ),
    }

    def exclusive(self, props: Props) -> Iterable[str]:
        for each in props["volume_types"]:
            yield from (f"qos_of:{each}", f"{_ASSOCIATION}:{props['qos_specs']}:{each}")

    def entries(self, ctx: Context) -> Entries:
        return _Associations(ctx, _ASSOCIATION, ctx.props["qos_specs"])

    async def adopt(self, ctx: Context, found: Json) -> None:
        entries = self.entries(ctx)
        own = (key for key in entries.wanted() if ctx.adopted or any(map(ctx.owns, key.split(":"))))
        entries.take_over(dict.fromkeys(own))


class _Associations(Entries):
    def wanted(self) -> Json:
        return {f"{self.place}:{each}": True for each in self.ctx.props["volume_types"]}

    async def present(self) -> Json:
        return {f"{self.place}:{each['id']}": True for each in await _associated(self.ctx, self.place)}

    async def write(self, changes: Json, present: Json) -> None:
        """Removals come first, so that two associations can swap their types."""
        for key in sorted(changes, key=lambda key: (bool(changes[key]), key)):
            path = QOS_SPECS.at(self.place, "associate" if changes[key] else "disassociate")
            await self.ctx.cloud.volume.get(path, {"vol_type_id": key.partition(":")[2]})

    def differences(self, present: Json) -> Sequence[Difference]:
        types = self.ctx.props["volume_types"]
        return lacking("volume_types", types, (f"{self.place}:{each}" for each in types), present)


def _wanted(ctx: Context) -> dict[str, str]:
    return _DEFAULT | as_text(ctx.props["specs"])


def _present(found: Json) -> dict[str, str]:
    return {"consumer": found["consumer"], **found["specs"]}


async def _associated(ctx: Context, specs: str) -> Sequence[Json]:
    try:
        return await ctx.cloud.volume.list(QOS_SPECS.at(specs, "associations"), "qos_associations")
    except NotFound as error:
        if not error.names(specs):
            raise
        return ()
