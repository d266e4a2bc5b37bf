"""Entries that a resource sets where others set theirs too, such as a user's roles or a project's limits.

No entry can carry a marker, so the record notes what each one was before, and only that is put back.
"""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hearth.cloud.errors import NotSent, Unavailable
from hearth.cloud.wire import Json
from hearth.resources.api import Context, Difference, ResourceType, Waiting

_UNSURE = "unsure_until"


class Entries:
    """Values by key. None stands for an entry that is absent, and True for one that has no value."""

    def __init__(self, ctx: Context, name: str, place: str) -> None:
        """`name` is the key of the notes in `ctx.data`. `place` is the id of what has the entries."""
        self.ctx, self.name, self.place = ctx, name, place
        self.is_going = False

    def wanted(self) -> Json:
        raise NotImplementedError

    async def present(self) -> Json:
        raise NotImplementedError

    async def write(self, changes: Json, present: Json) -> None:
        raise NotImplementedError

    def differences(self, present: Json) -> Sequence[Difference]:
        raise NotImplementedError

    def sharers(self, key: str) -> Iterable[Context]:
        """The Stack's other resources that may set this entry too."""
        return self.ctx.contenders(f"{self.name}:{key}")

    @property
    def notes(self) -> Json:
        """By key, the value `before` the Stack set any, and each value that it has `set`."""
        notes: Json = self.ctx.data.setdefault(self.name, {})
        return notes

    def take_over(self, before: Mapping[str, Any]) -> None:
        """These wanted entries count as the Stack's doing."""
        for key, value in before.items():
            self.notes.setdefault(key, {"before": value, "set": [self.wanted()[key]]})

    async def bring(self) -> None:
        await self._bring(self.wanted())

    async def put_back(self) -> None:
        self.is_going = True
        await self._bring({})

    async def _bring(self, wanted: Json) -> None:
        if not wanted and not self.notes:
            return
        # Resources with one place take turns, or one would note the other's work as what was there before.
        async with self.ctx.cloud.shared((self.name, self.place), asyncio.Lock):
            present = await self.present()
            dropped = [key for key in self.notes if key not in wanted]
            restored = {
                key: self.notes[key]["before"]
                for key in dropped
                if present.get(key) in self.notes[key]["set"] and not self._is_kept_by_another(key)
            }
            for key, value in wanted.items():
                self._note(key, value, present.get(key))
            changes = {key: value for key, value in (restored | wanted).items() if value != present.get(key)}
            if changes:
                await self._write(changes, present, sets=not changes.keys().isdisjoint(wanted))
            if dropped and (wait := self.ctx.data.get(_UNSURE, 0) - self.ctx.now()) > 0:
                raise Waiting("A call that went unanswered may still land.", after=wait, expected=True)
            for key in dropped:
                del self.notes[key]

    def _note(self, key: str, wanted: Any, present: Any) -> None:
        shared = (other.data.get(self.name, {}).get(key) for other in self.sharers(key))
        known = self.notes.get(key) or next(filter(None, shared), {"before": present, "set": []})
        before = None if present is None else known["before"]
        self.notes[key] = {"before": before, "set": list(dict.fromkeys([*known["set"], wanted]))}

    def _is_kept_by_another(self, key: str) -> bool:
        staying = (other for other in self.sharers(key) if not self.ctx.seems_leaving(other.id))
        return any(key in other.data.get(self.name, ()) for other in staying)

    async def _write(self, changes: Json, present: Json, *, sets: bool) -> None:
        ctx, unsure = self.ctx, self.ctx.data.get(_UNSURE, 0)
        if sets:
            ctx.data[_UNSURE] = ctx.now() + ctx.settle_time
            await ctx.save()
        try:
            await self.write(changes, present)
        except Exception as error:
            if isinstance(error, NotSent) or not isinstance(error, Unavailable):
                ctx.data[_UNSURE] = unsure
            raise
        ctx.data[_UNSURE] = unsure


class EntriesType(ResourceType):
    """A resource that is nothing but its entries. It is found by its properties, and any id will do."""

    is_link = needs_admin = True

    def entries(self, ctx: Context) -> Entries:
        raise NotImplementedError

    async def create(self, ctx: Context) -> Json:
        return {"id": ctx.id or ctx.marker.record}

    async def find(self, ctx: Context) -> Sequence[Json]:
        found = await self._read(ctx)
        return [] if await self.differences(ctx, found) else [found]

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        return await self._read(ctx)

    async def finish(self, ctx: Context, found: Json) -> None:
        await self.entries(ctx).bring()

    async def update(self, ctx: Context, found: Json) -> None:
        await self.entries(ctx).bring()

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        return self.entries(ctx).differences(found["entries"])

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        return ()

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        return None

    async def delete(self, ctx: Context) -> None:
        await self.entries(ctx).put_back()

    async def _read(self, ctx: Context) -> Json:
        return {"id": ctx.id or ctx.marker.record, "entries": await self.entries(ctx).present()}


def lacking(name: str, items: Sequence[Any], keys: Iterable[str], present: Json) -> list[Difference]:
    """For a list property, whose items have these keys. Entries that it does not list are others' affair."""
    there = [item for item, key in zip(items, keys, strict=True) if key in present]
    return [Difference(name, items, there)] if len(there) < len(items) else []
