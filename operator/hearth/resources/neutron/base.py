"""How Neutron's objects differ from the plain REST type.

The marker ends the description, and moves to a tag when that is full. Tags have a call of their own, and
`value_specs` holds further fields.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from hearth.cloud.errors import Lacking, Unavailable
from hearth.cloud.markers import Marker
from hearth.cloud.services.neutron import RBAC_POLICIES
from hearth.resources.api import Context, Fault, Feature, Json, RestType, marker_of, unmarked
from hearth.resources.core.fields import satisfies
from hearth.resources.core.needs import Need
from hearth.resources.core.refusals import naming_rivals, naming_what_lacks
from hearth.resources.core.schema import Difference, Props, known
from hearth.resources.neutron import common, extensions

_NOT_PLAIN = ("description", "tags", "value_specs")
# Fields that an RBAC policy switches on.
_GRANTED = {"shared": "access_as_shared", "router:external": "access_as_external"}
_ANY_MARKER = Marker("l" * 12, "r" * 10)


class NeutronType(RestType):
    busy_statuses: ClassVar[Sequence[str]] = ("BUILD", "ALLOCATING", "DEGRADED")
    deletes_at_once = True
    taggable: ClassVar[bool] = True
    """Without tags, a description that leaves no room for the marker stays cut short."""

    def wanted(self, props: Props) -> Props:
        wanted = super().wanted({name: value for name, value in props.items() if name not in _NOT_PLAIN})
        if wanted.get("availability_zone_hints") == []:  # the cloud may then choose some
            del wanted["availability_zone_hints"]
        return wanted

    def description(self, props: Props) -> str | None:
        description = props.get("description", props.get("value_specs", {}).get("description"))
        return None if description is None else str(description)

    def request(self, ctx: Context) -> Json:
        return super().request(ctx) | _specs(ctx.props)

    async def changes(self, ctx: Context, found: Json) -> Json:
        absent = common.unasked(self, ctx.props) - found.keys()
        fields = {
            name: value for name, value in (await super().changes(ctx, found)).items() if name not in absent
        }
        if "value_specs" in ctx.changed:
            for key, value in _specs(ctx.props).items():
                # A field that these credentials cannot see is written only when its value is new.
                before = [found[key]] if key in found else [_specs(old).get(key) for old in ctx.earlier]
                if not all(satisfies(actual, value) for actual in before):
                    fields[key] = value
        described = any(self.description(props) is not None for props in (*ctx.earlier, ctx.props))
        if described and ctx.changed & {"description", "value_specs"} and not self._described(ctx, found):
            fields["description"] = ctx.marker.describe(self.description(ctx.props))
        return fields

    def check(self, props: Props) -> Iterable[Fault]:
        for key in known(props, "value_specs") or ():
            if key in self.properties or key in ("shared", "tenant_id"):
                hint = f": use the property {key}" if key in self.properties else ""
                yield Fault(f"Property value_specs cannot set {key}{hint}.", ("value_specs", key))

    def needs_for(self, props: Props) -> Iterable[Need]:
        if self.carries_marker:
            yield "", extensions.DESCRIPTIONS
        specs = known(props, "value_specs") or {}
        yield from (("value_specs", extensions.BY_FIELD[key]) for key in specs if key in extensions.BY_FIELD)
        description = props.get("description", specs.get("description"))
        if isinstance(description, str) and self._must_tag(_ANY_MARKER, description):
            yield "description" if "description" in props else "value_specs", extensions.TAGS

    async def create(self, ctx: Context) -> Json:
        unasked = common.unasked(self, ctx.props) - _specs(ctx.props).keys()
        fields = {name: value for name, value in self.request(ctx).items() if name not in unasked}
        async with naming_rivals(lambda: self.rivals(ctx)):
            with naming_what_lacks(self._field_needs()):
                return await self.post(ctx, fields)

    async def post(self, ctx: Context, fields: Json) -> Json:
        return await self.objects(ctx).create(ctx.cloud, fields)

    async def write(self, ctx: Context, fields: Json) -> Json:
        with naming_what_lacks(self._field_needs()):
            return await super().write(ctx, fields)

    async def finish(self, ctx: Context, found: Json) -> None:
        if ctx.props.get("tags"):  # Neutron takes none in a create
            await self._tag(ctx, found)
        await self._describe_in_full(ctx, found)
        self._require_ready(ctx, found)

    async def update(self, ctx: Context, found: Json) -> None:
        await self._write_changes(ctx, found)
        if "tags" in ctx.changed:
            await self._tag(ctx, found)
        if ctx.changed & {"description", "value_specs"}:
            await self._describe_in_full(ctx, found)
        self._require_ready(ctx, found)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences = [
            each
            for each in await super().differences(ctx, found)
            if not await _granted_by_stack(ctx, found, self.field(each.property))
        ]
        if "tags" in ctx.props and set(ctx.props["tags"]) != set(found.get("tags", ())):
            differences.append(Difference("tags", ctx.props["tags"], sorted(found.get("tags", ()))))
        redescribed = self.description(ctx.props) is not None and not self._described(ctx, found)
        respecified = any(k in found and not satisfies(found[k], v) for k, v in _specs(ctx.props).items())
        if redescribed and "description" in ctx.props:
            differences.append(Difference("description", ctx.props["description"], found["description"]))
        elif redescribed or respecified:
            specs = ctx.props["value_specs"]
            differences.append(Difference("value_specs", specs, {k: found.get(k, specs[k]) for k in specs}))
        return differences

    async def mark(self, ctx: Context, found: Json) -> None:
        if "tags" in found and self._must_tag(ctx.marker, unmarked(found).get("description")):
            await self._mark_by_tag(ctx, found)
        else:
            await super().mark(ctx, found)

    async def unmark(self, ctx: Context, found: Json) -> None:
        if ctx.marker.tag in found.get("tags", ()):
            await self._set_tags(ctx, found, unmarked(found)["tags"])
        if marker_of(found) == ctx.marker and not self.fixed_marker:
            whole = self.description(ctx.props) if self._described(ctx, found) else None
            await self.write(ctx, {"description": whole or unmarked(found)["description"]})

    def _field_needs(self) -> dict[str, Feature]:
        return extensions.BY_FIELD | super()._field_needs()

    def _must_tag(self, marker: Marker, description: str | None) -> bool:
        return (
            self.carries_marker and self.taggable and not self.fixed_marker and not marker.fits(description)
        )

    def _described(self, ctx: Context, found: Json) -> bool:
        wanted = self.description(ctx.props) or ""
        return (unmarked(found).get("description") or "") in (wanted, ctx.marker.shorten(wanted))

    async def _describe_in_full(self, ctx: Context, found: Json) -> None:
        """A description that leaves no room for the marker was cut short. The marker now moves to a tag."""
        whole = self.description(ctx.props)
        if self._must_tag(ctx.marker, whole) and found.get("description") != whole:
            await self._mark_by_tag(ctx, found)
            found.update(await self.write(ctx, {"description": whole}))

    async def _mark_by_tag(self, ctx: Context, found: Json) -> None:
        await self._set_tags(ctx, found, [*unmarked(found).get("tags", ()), ctx.marker.tag])

    async def _tag(self, ctx: Context, found: Json) -> None:
        marker = [tag for tag in found.get("tags", ()) if tag == ctx.marker.tag]
        await self._set_tags(ctx, found, list(dict.fromkeys([*ctx.props.get("tags", ()), *marker])))

    async def _set_tags(self, ctx: Context, found: Json, tags: list[str]) -> None:
        if set(tags) == set(found.get("tags", ())):
            return
        path = self.objects(ctx).at(ctx.id, "tags").removeprefix("/qos")  # a policy's tags are not below it
        try:
            found.update(await ctx.cloud.network.put(path, {"tags": tags}))
        except Unavailable as error:
            if error.status == 404 and "tags" not in found:
                raise Lacking(extensions.TAGS, status=404) from error
            raise


def _specs(props: Props) -> Json:
    return {key: value for key, value in props.get("value_specs", {}).items() if key != "description"}


async def _granted_by_stack(ctx: Context, found: Json, field: str) -> bool:
    if field not in _GRANTED or not found[field]:
        return False
    query = {"object_id": ctx.id, "action": _GRANTED[field]}
    policies = await RBAC_POLICIES.list_if_offered(ctx.cloud, query)
    return any(ctx.sibling(policy["id"]) or ctx.adopting(policy["id"]) for policy in policies)
