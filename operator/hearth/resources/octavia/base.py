"""The lifecycle that Octavia's objects have in common.

A property is a field of the same name, and the marker is in the tags. Every write waits for its load
balancer's turn, is accepted at once, and is over when the object is no longer pending.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from hearth.cloud.collections import Collection
from hearth.cloud.errors import Conflict
from hearth.cloud.markers import marker_of, unmarked
from hearth.cloud.wire import Api, Json
from hearth.resources.core.attempts import Attempts, busy, forget_attempts
from hearth.resources.core.base import ResourceType
from hearth.resources.core.context import Context
from hearth.resources.core.fields import field_name, satisfies
from hearth.resources.core.outcomes import Blocked, Failed, Reason, Waiting
from hearth.resources.core.schema import Difference, Props, boolean, string
from hearth.resources.octavia.objects import STATUS, is_pending, present
from hearth.resources.octavia.turns import BalancerInError, Turns

NAME = string("Its name. By default one is generated.", update=True)
DESCRIPTION = string("Text for people to read.", default="", update=True)
ADMIN_STATE_UP = boolean("False switches it off.", default=True, update=True)
TENANT_ID = string("The project that owns it, which is always its load balancer's.")

_FREE_TEXT = ("name", "description", "value", "key", "url_path")


class OctaviaType(ResourceType):
    cleared: ClassVar[Mapping[str, Any]] = {}
    """What a property goes back to when it leaves the template. Any other stays as it is."""

    # What a type may refine.

    def objects(self, ctx: Context) -> Collection:
        assert self.collection
        return self.collection

    async def turns(self, ctx: Context) -> Turns:
        raise NotImplementedError

    def wanted(self, props: Props) -> Props:
        """The fields' values, by property. An empty string stands for unset, except in free text."""
        return {
            name: value for name, value in props.items() if value != "" or name in ("name", "description")
        }

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        """What the object has for a property."""
        return found.get(self.field(name), wanted)

    def together(self, names: set[str]) -> set[str]:
        """The properties to send when these have to change."""
        return names

    # The steps.

    async def find(self, ctx: Context) -> Sequence[Json]:
        return [each for each in await self.objects(ctx).marked(ctx.cloud, ctx.marker) if present(each)]

    async def read(self, ctx: Context) -> Json | None:
        return present(await self.objects(ctx).read(ctx.cloud, ctx.id))

    async def prepare(self, ctx: Context) -> None:
        forget_attempts(ctx)

    async def create(self, ctx: Context) -> Json:
        named = {"name": ctx.generated_name} if "name" in self.properties else {}
        fields = {self.field(name): value for name, value in (named | self.wanted(ctx.props)).items()}
        fields["tags"] = [*fields.get("tags", ()), *ctx.marker.tags]
        return await self.objects(ctx).create(ctx.cloud, fields)

    async def finish(self, ctx: Context, found: Json) -> None:
        await self.require_rest(ctx, found)
        if found[STATUS] == "ERROR":
            raise Failed("Octavia reports the provisioning status ERROR.")

    async def update(self, ctx: Context, found: Json) -> None:
        await self.require_rest(ctx, found)
        attempts, plain, failed = Attempts(ctx, "update"), unmarked(found), found[STATUS] == "ERROR"
        named = {"name": ctx.generated_name} if "name" in self.properties else {}
        wanted = {**named, **self.cleared, **self.wanted(ctx.props)}
        # Octavia stores a value before its provider has tried it, and settles some in its own way.
        sent = ctx.data.get("sent", {}).items()
        names = {
            name
            for name in ctx.changed & wanted.keys()
            if failed or not ((name, wanted[name]) in sent or self._has(plain, name, wanted[name]))
        }
        if not names:
            attempts.end()
            ctx.data.pop("sent", None)
            return
        if failed and attempts.keeps_failing():
            raise Blocked(Reason.RESOURCE_ERROR, "Octavia accepts the update, and then reports ERROR.")
        values = {name: wanted[name] for name in sorted(self.together(names) & wanted.keys())}
        fields = {self.field(name): value for name, value in values.items()}
        if "tags" in fields:
            fields["tags"] = [*fields["tags"], *ctx.marker.tags]
        await self._write(ctx, fields)
        ctx.data["sent"] = values
        attempts.sent("Octavia is carrying out the update.")

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        wanted = self.wanted(ctx.props).items()
        return [
            Difference(name, value, self.actual(found, name, value))
            for name, value in wanted
            if not self._has(found, name, value)
        ]

    async def mark(self, ctx: Context, found: Json) -> None:
        if marker_of(found) != ctx.marker:
            await self._write(ctx, {"tags": [*unmarked(found).get("tags", ()), *ctx.marker.tags]})
            raise Waiting("Octavia is storing the marker.")
        await self.require_rest(ctx, found)

    async def unmark(self, ctx: Context, found: Json) -> None:
        if marker_of(found) != ctx.marker:
            return
        try:
            await self._write(ctx, {"tags": unmarked(found)["tags"]})
        except BalancerInError as error:  # a marker is not worth holding the Stack for
            raise Conflict(Api.LOAD_BALANCER, str(error)) from error

    # Not for overriding.

    def field(self, name: str) -> str:
        return "project_id" if name == "tenant_id" else field_name(name, self.properties[name])

    async def require_rest(self, ctx: Context, found: Json) -> None:
        if is_pending(found):
            label = (await self.turns(ctx)).label
            message = f"It is {found[STATUS]}: Octavia is at work on load balancer {label}."
            raise busy(ctx, message)

    def _has(self, found: Json, name: str, wanted: Any) -> bool:
        actual = self.actual(found, name, wanted)
        if actual in (None, "", []) and wanted in (None, "", []):
            return True
        return bool(actual == wanted) if name in _FREE_TEXT else satisfies(actual, wanted)

    async def _write(self, ctx: Context, fields: Json) -> None:
        turns = await self.turns(ctx)
        await turns.take()
        with turns.changing():
            await self.objects(ctx).update(ctx.cloud, ctx.id, fields)
