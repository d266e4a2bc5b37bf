"""The steps of a plain REST resource, so that its type is a schema and what differs from the usual."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from hearth.cloud.collections import Collection
from hearth.cloud.errors import Conflict, Refused
from hearth.cloud.markers import unmarked
from hearth.cloud.wire import Feature, Json
from hearth.resources.core.attempts import Attempts, forget_attempts
from hearth.resources.core.base import ResourceType
from hearth.resources.core.context import Context
from hearth.resources.core.fields import field_name, field_value, satisfies
from hearth.resources.core.outcomes import Failed, Holder, InUse, Waiting
from hearth.resources.core.refusals import naming_holders, naming_rivals
from hearth.resources.core.schema import Difference, Props


class RestType(ResourceType):
    """A type whose properties are the fields of an object in its `collection`. It has every step already.

    A property is the field of the same name, with `_id` added if it `refers` to an object. Only what the
    template sets is compared or written, so another resource may manage the object's other fields.
    """

    # What most types declare.

    busy_statuses: ClassVar[Sequence[str]] = ()
    """Statuses in which the service is at work on the object, so that a step waits."""
    deletes_at_once: ClassVar[bool] = False
    """The object is gone when its DELETE is answered. Otherwise it is read until it is gone."""
    renamed: ClassVar[Mapping[str, str]] = {}
    """The field of each property whose field has another name."""
    apart: ClassVar[Sequence[str]] = ()
    """Properties that are not fields. The type applies them itself."""
    cleared: ClassVar[Mapping[str, Any]] = {}
    """What a property goes back to when it leaves the template. Any other stays as it is."""
    verbatim: ClassVar[Sequence[str]] = ("name", "description", "metadata")
    """Properties that are compared exactly. Others may be respelt, reordered or added to by the service."""

    # Naming what is in the way.

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        """What the service would delete or change along with the object, and that must stop the delete."""
        return ()

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        """What may have made the service refuse the delete."""
        return ()

    def means_in_use(self, refusal: Refused) -> bool:
        """Whether a refused delete says that something holds the object."""
        return isinstance(refusal, Conflict)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        """What may have made the service refuse a create or an update, by having what it asks for."""
        return ()

    # From properties to fields.

    def objects(self, ctx: Context) -> Collection:
        """The object's collection. Override it for one whose path has a parent's id in it."""
        assert self.collection
        return self.collection

    def field(self, name: str) -> str:
        """The field that a property is."""
        return self.renamed.get(name) or field_name(name, self.properties[name])

    def wanted(self, props: Props) -> Props:
        """The fields' values, by property. An empty string means unset, except as a name or description."""
        return {
            name: field_value(self.properties[name], value)
            for name, value in props.items()
            if name not in self.apart and (value != "" or name in ("name", "description"))
        }

    def description(self, props: Props) -> str | None:
        """The text to which the marker is added, where that goes in the description."""
        return props.get("description")

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        """What the object has for a property. A field that the service does not show counts as `wanted`."""
        return found.get(self.field(name), wanted)

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        """Whether a field's value is as good as the wanted one."""
        return bool(actual == wanted) if name in self.verbatim else satisfies(actual, wanted)

    def request(self, ctx: Context) -> Json:
        """The fields of the create call, with the marker. A `name` that is left out is generated."""
        fields = self._fields(self._named(ctx) | self.wanted(ctx.props))
        if place := self.objects(ctx).marked_by:
            plain = self.description(ctx.props) if place == "description" else fields.get(place)
            fields[place] = ctx.marker.added_to(place, plain)
        return fields

    async def changes(self, ctx: Context, found: Json) -> Json:
        """The fields that an update must write."""
        plain = unmarked(found)
        values = {
            name: value
            for name, value in sorted(self._targets(ctx).items())
            if name in ctx.changed and not (self.field(name) in plain and self._has(ctx, plain, name, value))
        }
        return self._keeping_marker(ctx, self._fields(values))

    async def write(self, ctx: Context, fields: Json) -> Json:
        """Send changed fields, and return those that the service now shows."""
        objects, fields, shown = self.objects(ctx), dict(fields), {}
        if objects.marked_by == "metadata" and "metadata" in fields:
            shown = {"metadata": fields.pop("metadata")}
            service = ctx.cloud.service(objects.api)
            await service.put(objects.at(ctx.id, "metadata"), shown, version=objects.version)
        return shown | await objects.update(ctx.cloud, ctx.id, fields) if fields else shown

    # The steps.

    async def prepare(self, ctx: Context) -> None:
        forget_attempts(ctx)
        # A marker is found only by the whole description, which a new spec may change meanwhile.
        sent, description = ctx.data.get("descriptions", []), self.description(ctx.props) or ""
        if self.objects(ctx).marked_by == "description" and description not in sent:
            ctx.data["descriptions"] = [*sent, description]

    async def create(self, ctx: Context) -> Json:
        async with naming_rivals(lambda: self.rivals(ctx)):
            return await self.objects(ctx).create(ctx.cloud, self.request(ctx))

    async def find(self, ctx: Context) -> Sequence[Json]:
        found: dict[str, Json] = {}
        for description in ctx.data.get("descriptions") or [self.description(ctx.props)]:
            marked = await self.objects(ctx).marked(ctx.cloud, ctx.marker, description)
            found |= {item["id"]: item for item in marked}
        return list(found.values())

    async def read(self, ctx: Context) -> Json | None:
        return await self.objects(ctx).read(ctx.cloud, ctx.id)

    async def finish(self, ctx: Context, found: Json) -> None:
        self._require_ready(ctx, found)

    async def update(self, ctx: Context, found: Json) -> None:
        self._require_idle(found)
        await self._write_changes(ctx, found)
        self._require_ready(ctx, found)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        return [
            Difference(name, value, self.actual(found, name, value))
            for name, value in self.wanted(ctx.props).items()
            if not self._has(ctx, found, name, value)
        ]

    async def mark(self, ctx: Context, found: Json) -> None:
        if (place := self.objects(ctx).marked_by) and not self.fixed_marker:
            plain = unmarked(found).get(place)
            # A marker is not worth losing the end of someone's text.
            if place != "description" or ctx.marker.fits(plain):
                await self.write(ctx, {place: ctx.marker.added_to(place, plain)})

    async def unmark(self, ctx: Context, found: Json) -> None:
        if (place := self.objects(ctx).marked_by) and found.get(place) and not self.fixed_marker:
            await self.write(ctx, {place: unmarked(found)[place]})

    async def delete(self, ctx: Context) -> None:
        attempts, objects = Attempts(ctx, "delete"), self.objects(ctx)
        if not self.deletes_at_once:
            if (found := await self.read(ctx)) is None:
                return
            self._require_idle(found)
            attempts.block_if_failing(
                f"{objects.api.project} accepts the delete, and then fails to carry it out."
            )
        if dependants := await self.dependants(ctx):
            raise InUse(dependants)
        async with naming_holders(lambda: self.holders(ctx), self.means_in_use):
            await objects.delete(ctx.cloud, ctx.id)
        if not self.deletes_at_once:
            attempts.sent(f"{objects.api.project} is deleting it.")

    def _field_needs(self) -> dict[str, Feature]:
        return {self.field(name): each.needs[0] for name, each in self.properties.items() if each.needs}

    def _named(self, ctx: Context) -> Props:
        return {"name": ctx.generated_name} if "name" in self.properties else {}

    def _targets(self, ctx: Context) -> Props:
        """What an update brings each property to, including one that has left the template."""
        return {**self._named(ctx), **self.cleared, **self.wanted(ctx.props)}

    def _fields(self, values: Props) -> Json:
        return {self.field(name): value for name, value in values.items()}

    def _has(self, ctx: Context, plain: Json, name: str, wanted: Any) -> bool:
        actual = self.actual(plain, name, wanted)
        if name == "description" == self.objects(ctx).marked_by:
            return (actual or "") in (wanted, ctx.marker.shorten(wanted))
        return actual is wanted or self.matches(name, actual, wanted)

    def _keeping_marker(self, ctx: Context, fields: Json) -> Json:
        if (place := self.objects(ctx).marked_by) and place in fields:
            return fields | {place: ctx.marker.added_to(place, fields[place])}
        return fields

    async def _write_changes(self, ctx: Context, found: Json) -> None:
        if fields := await self.changes(ctx, found):
            async with naming_rivals(lambda: self.rivals(ctx)):
                found.update(await self.write(ctx, fields))

    def _require_idle(self, found: Json) -> None:
        if found.get("status") in self.busy_statuses:
            raise Waiting(f"its status is {found['status']}")

    def _require_ready(self, ctx: Context, found: Json) -> None:
        if str(found.get("status")).lower().startswith("error"):
            raise Failed(f"{self.objects(ctx).api.project} reports the status {found['status']}.")
        self._require_idle(found)
