"""How Octavia's objects differ from the plain REST type.

Every write waits for its load balancer's turn, is accepted at once, and is over when the object is no
longer pending.
"""

from collections.abc import Sequence
from typing import Any

from hearth.resources.api import (
    Api,
    Conflict,
    Context,
    Feature,
    Json,
    Props,
    RestType,
    boolean,
    marker_of,
    string,
    unmarked,
)
from hearth.resources.core.attempts import Attempts, busy
from hearth.resources.core.outcomes import Blocked, Failed, Reason, Waiting
from hearth.resources.core.refusals import naming_what_lacks
from hearth.resources.core.spelling import empty_is_unset
from hearth.resources.neutron.common import NAME, unasked
from hearth.resources.octavia.objects import STATUS, is_pending, present
from hearth.resources.octavia.turns import BalancerInError, Turns

DESCRIPTION = string("Text for people to read.", default="", update=True)
ADMIN_STATE_UP = boolean("False switches it off.", default=True, update=True)
COMMON = {"name": NAME, "description": DESCRIPTION, "admin_state_up": ADMIN_STATE_UP}
TENANT_ID = string("The project that owns it, which is always its load balancer's.", spelling=empty_is_unset)

_EMPTY: Sequence[Any] = (None, "", [])


def since(version: str) -> list[Feature]:
    """What a field needs that came with this minor version."""
    return [Feature(Api.LOAD_BALANCER, version)]


class OctaviaType(RestType):
    renamed = {"tenant_id": "project_id"}
    verbatim = ("name", "description", "value", "key", "url_path")

    async def turns(self, ctx: Context) -> Turns:
        raise NotImplementedError

    def can_be_remade(self, props: Props) -> bool:
        return True

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        declared = self.properties.get(name)
        if wanted and declared and declared.needs and wanted != declared.default:
            return found.get(self.field(name))  # an Octavia that is too old for it does not show it
        return super().actual(found, name, wanted)

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        return (actual in _EMPTY and wanted in _EMPTY) or super().matches(name, actual, wanted)

    def request(self, ctx: Context) -> Json:
        left_out = unasked(self, ctx.props)
        return {field: value for field, value in super().request(ctx).items() if field not in left_out}

    def together(self, names: set[str]) -> set[str]:
        """The properties to send when these have to change."""
        return names

    async def write(self, ctx: Context, fields: Json) -> Json:
        turns = await self.turns(ctx)
        await turns.take()
        with naming_what_lacks(self._field_needs()), turns.changing():
            return await super().write(ctx, fields)

    async def create(self, ctx: Context) -> Json:
        with naming_what_lacks(self._field_needs()):
            return await super().create(ctx)

    async def find(self, ctx: Context) -> Sequence[Json]:
        return [each for each in await super().find(ctx) if present(each)]

    async def read(self, ctx: Context) -> Json | None:
        return present(await super().read(ctx))

    async def finish(self, ctx: Context, found: Json) -> None:
        await self.require_rest(ctx, found)
        if found[STATUS] == "ERROR":
            raise Failed("Octavia reports the provisioning status ERROR.")

    async def update(self, ctx: Context, found: Json) -> None:
        await self.require_rest(ctx, found)
        attempts, plain, failed = Attempts(ctx, "update"), unmarked(found), found[STATUS] == "ERROR"
        wanted = self._targets(ctx)
        # Octavia stores a value before its provider has tried it, and settles some in its own way.
        sent = ctx.data.get("sent", {}).items()
        # A field that this version lacks is not shown. It is sent only if it is asked for, to be refused.
        absent = {name for name in wanted if self.properties[name].needs and self.field(name) not in found}
        idle = {name for name in absent if self.field(name) in unasked(self, ctx.props)}

        def in_place(name: str) -> bool:
            return (name, wanted[name]) in sent or (
                name not in absent and self._has(ctx, plain, name, wanted[name])
            )

        names = {name for name in (ctx.changed & wanted.keys()) - idle if failed or not in_place(name)}
        if not names:
            attempts.end()
            ctx.data.pop("sent", None)
            return
        if failed and attempts.keeps_failing():
            raise Blocked(Reason.RESOURCE_ERROR, "Octavia accepts the update, and then reports ERROR.")
        values = {name: wanted[name] for name in sorted(self.together(names) & wanted.keys())}
        await self.write(ctx, self._keeping_marker(ctx, self._fields(values)))
        ctx.data["sent"] = values
        attempts.sent("Octavia is carrying out the update.")

    async def mark(self, ctx: Context, found: Json) -> None:
        if marker_of(found) != ctx.marker:
            await super().mark(ctx, found)
            raise Waiting("Octavia is storing the marker.")
        await self.require_rest(ctx, found)

    async def unmark(self, ctx: Context, found: Json) -> None:
        if marker_of(found) != ctx.marker:
            return
        try:
            await super().unmark(ctx, found)
        except BalancerInError as error:  # a marker is not worth holding the Stack for
            raise Conflict(Api.LOAD_BALANCER, str(error)) from error

    async def require_rest(self, ctx: Context, found: Json) -> None:
        if is_pending(found):
            label = (await self.turns(ctx)).label
            message = f"It is {found[STATUS]}: Octavia is at work on load balancer {label}."
            raise busy(ctx, message)
