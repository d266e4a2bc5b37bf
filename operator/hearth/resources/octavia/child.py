"""What hangs from a load balancer. Its record's data holds the load balancer's id, under `balancer`."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from hearth.cloud.errors import NotFound, Unavailable
from hearth.cloud.services.octavia import L7_POLICIES, LISTENERS, POOLS, PROFILE
from hearth.resources.api import Blocked, Collection, Context, Holder, InUse, Json, Props
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.base import Listing
from hearth.resources.octavia import family
from hearth.resources.octavia.base import OctaviaType, since
from hearth.resources.octavia.objects import STATUS, fetch, ids, require
from hearth.resources.octavia.turns import BalancerInError, Turns

_PARENTS = {"listener": LISTENERS, "pool": POOLS, "l7policy": L7_POLICIES}
_MOST_NAMED = 3
_FALLS_BACK = "Octavia accepts the delete, and then fails to carry it out. Its provider's log says why."


class ChildType(OctaviaType):
    listed_parents: ClassVar[Sequence[str]] = ()
    """Properties that Octavia shows as a list, such as `pool` under `pools`."""

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        if name not in self.listed_parents:
            return super().actual(found, name, wanted)
        shown = ids(found, f"{name}s")
        return wanted if wanted in shown else next(iter(shown), None)

    async def attached(self, ctx: Context, found: Json) -> Sequence[Holder]:
        """What Octavia would delete or change along with the object, or refuse the delete for."""
        return family.below(found)

    async def turns(self, ctx: Context) -> Turns:
        if "balancer" not in ctx.data:
            ctx.data["balancer"] = ctx.props.get("loadbalancer") or await _balancer_above(ctx)
        return Turns.of(ctx, ctx.data["balancer"])

    async def prepare(self, ctx: Context) -> None:
        # Here and not in `create`, so that waiting costs no write to the ledger.
        await super().prepare(ctx)
        # One that is put back may hang from a load balancer that was made again too.
        parents = [ctx.props[name] for name in ("loadbalancer", *_PARENTS) if name in ctx.props]
        if ctx.data.get("below") != parents:
            ctx.data.pop("balancer", None)
            ctx.data["below"] = parents
        await (await self.turns(ctx)).take()

    async def create(self, ctx: Context) -> Json:
        with (await self.turns(ctx)).changing():
            return await super().create(ctx)

    async def delete(self, ctx: Context) -> None:
        if Attempts(ctx, "delete").is_open or "balancer" not in ctx.data:
            if (found := await self.read(ctx)) is None:
                return
            await self.require_rest(ctx, found)
        turns = await self.turns(ctx)
        try:
            balancer = await turns.take(even_in_error=True)
        except Blocked:  # the load balancer is gone
            if await self.read(ctx):
                raise
            return
        with turns.changing():
            if found := await self.read(ctx):
                await self._remove(ctx, found, balancer, turns)

    async def _remove(self, ctx: Context, found: Json, balancer: Json, turns: Turns) -> None:
        attempts = Attempts(ctx, "delete")
        await self.require_rest(ctx, found)
        staying: Sequence[Holder] | None = ()
        if ctx.leaving(turns.id) and turns.can_cascade:
            healthy = "ERROR" not in (balancer[STATUS], found[STATUS])
            attempts.block_if_failing(_FALLS_BACK)
            if (staying := await family.cascade(ctx, turns, balancer, in_order=healthy)) is None:
                attempts.sent(f"Load balancer {turns.label} is being deleted, with all below it.")
        if balancer[STATUS] == "ERROR":
            raise _in_error(ctx, turns, staying or ())
        if dependants := await self.attached(ctx, found):
            raise InUse(dependants)
        attempts.block_if_failing(_FALLS_BACK)
        await self.objects(ctx).delete(ctx.cloud, ctx.id)
        attempts.sent(f"Load balancer {turns.label} is deleting it.")


class NestedChildType(ChildType):
    """A member or a rule, which Octavia addresses below the parent that the property `parent` names."""

    one: ClassVar[str]
    """Octavia's word for such an object."""
    parent: ClassVar[str]
    carries_marker = True
    needs = since(PROFILE.oldest)

    def objects(self, ctx: Context) -> Collection:
        return self._below(ctx.props[self.parent])

    def _below(self, parent_id: str) -> Collection:
        parents, many = _PARENTS[self.parent], f"{self.one}s"
        return Collection(parents.api, parents.at(parent_id, many), self.one, many, "tags")

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        parents = [each["id"] for each in await listing(_PARENTS[self.parent]) if each.get(f"{self.one}s")]
        listed = await asyncio.gather(*(listing(self._below(parent)) for parent in parents))
        return [
            (each, {self.parent: parent})
            for parent, some in zip(parents, listed, strict=True)
            for each in some
        ]

    async def find(self, ctx: Context) -> Sequence[Json]:
        try:
            return await super().find(ctx)
        except NotFound:
            if await self._parent(ctx):
                raise
            return ()

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx, f"Octavia finds one only by its {self.parent}")
        try:
            return await super().read(ctx)
        except Unavailable as error:
            # Once the parent is gone, Octavia's 404 names that and not the object.
            if error.status == 404 and not await self._parent(ctx):
                return None
            raise

    async def _parent(self, ctx: Context) -> Json | None:
        return await fetch(ctx.cloud, _PARENTS[self.parent], ctx.props[self.parent])


async def _balancer_above(ctx: Context) -> str:
    name = next(name for name in _PARENTS if name in ctx.props)
    own = ctx.sibling(ctx.props[name])
    if own and "balancer" in own.data:
        return str(own.data["balancer"])
    parent = await require(ctx.cloud, _PARENTS[name], ctx.props[name])
    if name == "l7policy":
        parent = await require(ctx.cloud, LISTENERS, parent["listener_id"])
    return ids(parent, "loadbalancers")[0]


def _in_error(ctx: Context, turns: Turns, staying: Sequence[Holder]) -> Blocked:
    if not (ctx.leaving(turns.id) and turns.can_cascade):
        return BalancerInError(turns.label, turns.id)
    # What is the Stack's own, or only associated, may be about to go.
    settled = any(not ctx.sibling(each.id) and each.type != "floating ip" for each in staying)
    names = ", ".join(map(str, staying[:_MOST_NAMED]))
    more = f" Deleting it as a whole would also affect {names}, which this Stack does not remove."
    error = BalancerInError(turns.label, turns.id, more, final=settled)
    error.held_by = tuple(staying)
    return error
