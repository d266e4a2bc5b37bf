"""The lifecycle that Neutron's objects have in common.

A property is a field of the same name, and the marker ends the description. A type says where it differs.
Only what the template sets is compared or written, so one resource can change another's object (a gateway, an
association) without the two fighting.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from hearth.cloud.collections import Collection
from hearth.cloud.errors import Refused
from hearth.cloud.markers import marker_of, unmarked
from hearth.cloud.services.neutron import RBAC_POLICIES
from hearth.cloud.wire import Json
from hearth.resources.core.base import ResourceType
from hearth.resources.core.coercion import Fault
from hearth.resources.core.context import Context
from hearth.resources.core.fields import field_name, field_value, satisfies
from hearth.resources.core.outcomes import Failed, Holder, InUse, Waiting
from hearth.resources.core.refusals import naming_rivals
from hearth.resources.core.schema import Difference, Props, known
from hearth.resources.neutron.holders import is_conflict, naming_holders

_BUSY = ("BUILD", "ALLOCATING", "DEGRADED")
_NOT_PLAIN = ("description", "tags", "value_specs")
# Fields that an RBAC policy switches on.
_GRANTED = {"shared": "access_as_shared", "router:external": "access_as_external"}


class NeutronType(ResourceType):
    renamed: ClassVar[Mapping[str, str]] = {}
    """Properties whose field has another name, beyond the `_id` that a reference gets."""
    apart: ClassVar[Sequence[str]] = ()
    """Properties that are not fields. The type applies them itself."""
    cleared: ClassVar[Mapping[str, Any]] = {}
    """What a property goes back to when it leaves the template. Any other stays as it is."""

    # What a type may refine.

    def wanted(self, props: Props) -> Props:
        """The plain fields' values, by property. An empty string stands for unset, except as a name."""
        return {
            name: field_value(self.properties[name], value)
            for name, value in props.items()
            if name not in (*self.apart, *_NOT_PLAIN) and (value != "" or name == "name")
        }

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        return bool(actual == wanted) if name == "name" else satisfies(actual, wanted)

    async def changes(self, ctx: Context, found: Json) -> Json:
        """The fields that an update must write."""
        wanted = {"name": ctx.generated_name, **self.cleared, **self.wanted(ctx.props)}
        fields = {
            self.field(name): wanted[name]
            for name in sorted(ctx.changed & wanted.keys())
            if not (self.field(name) in found and self.matches(name, found[self.field(name)], wanted[name]))
        }
        if "value_specs" in ctx.changed:
            for key, value in _specs(ctx.props).items():
                # A field that these credentials cannot see is written only when its value is new.
                before = [found[key]] if key in found else [_specs(old).get(key) for old in ctx.earlier]
                if not all(satisfies(actual, value) for actual in before):
                    fields[key] = value
        described = any(_description(props) is not None for props in (*ctx.earlier, ctx.props))
        if described and ctx.changed & {"description", "value_specs"} and not _described(ctx, found):
            fields["description"] = ctx.marker.describe(_description(ctx.props))
        return fields

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        """What Neutron would delete or change along with the object, and that must stop the delete."""
        return ()

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        """What may have made Neutron refuse the delete."""
        return ()

    def means_in_use(self, refusal: Refused) -> bool:
        """Whether a refused delete says that something holds the object."""
        return is_conflict(refusal)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        """What may have made Neutron refuse a create or an update, by having what it asks for."""
        return ()

    def objects(self, ctx: Context) -> Collection:
        assert self.collection
        return self.collection

    # The steps.

    def check(self, props: Props) -> Iterable[Fault]:
        for key in known(props, "value_specs") or ():
            if key in self.properties or key in ("shared", "tenant_id"):
                hint = f": use the property {key}" if key in self.properties else ""
                yield Fault(f"Property value_specs cannot set {key}{hint}.", ("value_specs", key))

    async def prepare(self, ctx: Context) -> None:
        # Neutron finds a marker only by the whole description, which a new spec may change meanwhile.
        sent, description = ctx.data.get("descriptions", []), _description(ctx.props) or ""
        if self.objects(ctx).marked_by and description not in sent:
            ctx.data["descriptions"] = [*sent, description]

    async def create(self, ctx: Context) -> Json:
        async with naming_rivals(lambda: self.rivals(ctx)):
            return await self.objects(ctx).create(ctx.cloud, self.request(ctx))

    async def find(self, ctx: Context) -> Sequence[Json]:
        found: dict[str, Json] = {}
        for description in ctx.data.get("descriptions") or [_description(ctx.props)]:
            marked = await self.objects(ctx).marked(ctx.cloud, ctx.marker, description)
            found |= {item["id"]: item for item in marked}
        return list(found.values())

    async def finish(self, ctx: Context, found: Json) -> None:
        if ctx.props.get("tags"):  # Neutron takes none in a create
            await self._tag(ctx, found)
        await self._describe_in_full(ctx, found)
        require_built(found)

    async def update(self, ctx: Context, found: Json) -> None:
        if fields := await self.changes(ctx, found):
            async with naming_rivals(lambda: self.rivals(ctx)):
                found.update(await self.objects(ctx).update(ctx.cloud, ctx.id, fields))
        if "tags" in ctx.changed:
            await self._tag(ctx, found)
        if ctx.changed & {"description", "value_specs"}:
            await self._describe_in_full(ctx, found)
        require_built(found)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences = []
        for name, wanted in self.wanted(ctx.props).items():
            field = self.field(name)
            differs = field in found and not self.matches(name, found[field], wanted)
            if differs and not await _granted_by_stack(ctx, found, field):
                differences.append(Difference(name, wanted, found[field]))
        if "tags" in ctx.props and set(ctx.props["tags"]) != set(found.get("tags", ())):
            differences.append(Difference("tags", ctx.props["tags"], sorted(found.get("tags", ()))))
        redescribed = _description(ctx.props) is not None and not _described(ctx, found)
        if redescribed and "description" in ctx.props:
            differences.append(Difference("description", ctx.props["description"], found["description"]))
        elif redescribed or any(
            k in found and not satisfies(found[k], v) for k, v in _specs(ctx.props).items()
        ):
            specs = ctx.props["value_specs"]
            differences.append(Difference("value_specs", specs, {k: found.get(k, specs[k]) for k in specs}))
        return differences

    async def mark(self, ctx: Context, found: Json) -> None:
        if self.fixed_marker or not self.objects(ctx).marked_by:
            return
        description = unmarked(found).get("description") or ""
        marked = ctx.marker.describe(description)
        if marked.startswith(description):
            await self.objects(ctx).update(ctx.cloud, ctx.id, {"description": marked})
        else:  # a marker is not worth losing the end of someone's text
            await self._set_tags(ctx, found, [*unmarked(found).get("tags", ()), ctx.marker.tag])

    async def unmark(self, ctx: Context, found: Json) -> None:
        if ctx.marker.tag in found.get("tags", ()):
            await self._set_tags(ctx, found, unmarked(found)["tags"])
        if marker_of(found) == ctx.marker and not self.fixed_marker:
            whole = _description(ctx.props) if _described(ctx, found) else None
            description = whole or unmarked(found)["description"]
            await self.objects(ctx).update(ctx.cloud, ctx.id, {"description": description})

    async def delete(self, ctx: Context) -> None:
        if dependants := await self.dependants(ctx):
            raise InUse(dependants)
        async with naming_holders(lambda: self.holders(ctx), self.means_in_use):
            await self.objects(ctx).delete(ctx.cloud, ctx.id)

    # Not for overriding.

    def field(self, name: str) -> str:
        return self.renamed.get(name) or field_name(name, self.properties[name])

    def request(self, ctx: Context) -> Json:
        """The fields of the create call."""
        named = {"name": ctx.generated_name} if "name" in self.properties else {}
        fields = {self.field(name): value for name, value in (named | self.wanted(ctx.props)).items()}
        fields |= _specs(ctx.props)
        if self.objects(ctx).marked_by:
            fields["description"] = ctx.marker.describe(_description(ctx.props))
        return fields

    async def _describe_in_full(self, ctx: Context, found: Json) -> None:
        """A description that leaves no room for the marker was cut short. The marker now moves to a tag."""
        whole = _description(ctx.props) or ""
        cut = (
            self.carries_marker and not self.fixed_marker and not ctx.marker.describe(whole).startswith(whole)
        )
        if cut and found.get("description") != whole:
            await self._set_tags(ctx, found, [*unmarked(found).get("tags", ()), ctx.marker.tag])
            found.update(await self.objects(ctx).update(ctx.cloud, ctx.id, {"description": whole}))

    async def _tag(self, ctx: Context, found: Json) -> None:
        marker = [tag for tag in found.get("tags", ()) if tag == ctx.marker.tag]
        await self._set_tags(ctx, found, list(dict.fromkeys([*ctx.props.get("tags", ()), *marker])))

    async def _set_tags(self, ctx: Context, found: Json, tags: list[str]) -> None:
        if set(tags) != set(found.get("tags", ())):
            await ctx.cloud.network.put(self.objects(ctx).at(ctx.id, "tags"), {"tags": tags})
            found["tags"] = tags


def require_built(found: Json) -> None:
    status = found.get("status")
    if status == "ERROR":
        raise Failed("Neutron reports the status ERROR.")
    if status in _BUSY:
        raise Waiting(f"its status is {status}")


def _specs(props: Props) -> Json:
    return {key: value for key, value in props.get("value_specs", {}).items() if key != "description"}


def _description(props: Props) -> str | None:
    description = props.get("description", props.get("value_specs", {}).get("description"))
    return None if description is None else str(description)


def _described(ctx: Context, found: Json) -> bool:
    wanted = _description(ctx.props) or ""
    shortened = unmarked({"description": ctx.marker.describe(wanted)})["description"]
    return (unmarked(found).get("description") or "") in (wanted, shortened)


async def _granted_by_stack(ctx: Context, found: Json, field: str) -> bool:
    if field not in _GRANTED or not found[field]:
        return False
    query = {"object_id": ctx.id, "action": _GRANTED[field]}
    policies = await RBAC_POLICIES.list(ctx.cloud, query)
    return any(ctx.sibling(policy["id"]) or ctx.adopting(policy["id"]) for policy in policies)
