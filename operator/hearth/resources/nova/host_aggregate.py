"""OS::Nova::HostAggregate. Nova takes no metadata in its create call, so it is known by its name."""

from collections.abc import Sequence

from hearth.cloud.services.nova import AGGREGATES
from hearth.resources.api import Context, Difference, Holder, InUse, Json, list_of, mapping, string, unordered
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.schema import Effect, Props, differing, known
from hearth.resources.helpers.entries import Entries, lacking
from hearth.resources.helpers.metadata import as_text, wanted_metadata
from hearth.resources.helpers.unique_names import UniquelyNamed

_ZONE = "availability_zone"


class HostAggregate(UniquelyNamed, KeyedType):
    name = "OS::Nova::HostAggregate"
    summary = "A set of hypervisors for the scheduler, or an availability zone. Making one needs an admin."
    collection = AGGREGATES
    needs_admin = True
    properties = {
        "name": string("Its name.", required=True, update=True),
        _ZONE: string("The availability zone that its hosts are in.", update=True),
        "hosts": list_of("The hypervisors in it.", string(), update=True, spelling=unordered),
        "metadata": mapping("Keys and values for the scheduler.", default={}, update=True, spelling=as_text),
    }
    key = ("name",)
    apart = ("hosts", "metadata")

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        """Nova takes no aggregate out of its zone."""
        if name == _ZONE and old.get(name) and not known(new, name):
            return Effect.REPLACE
        return super().effect(name, old, new)

    async def matching(self, ctx: Context, key: Json) -> Sequence[Json]:
        return [found for found in await AGGREGATES.list(ctx.cloud) if found["name"] == key["name"]]

    async def read(self, ctx: Context) -> Json | None:
        found = await super().read(ctx)
        # A database may give the number of a deleted one to the next.
        return found if found and found["uuid"] == ctx.data.get("uuid", found["uuid"]) else None

    async def finish(self, ctx: Context, found: Json) -> None:
        ctx.data["uuid"] = found["uuid"]
        await _set_metadata(ctx, found)
        await _Hosts(ctx).bring()

    async def update(self, ctx: Context, found: Json) -> None:
        await super().update(ctx, found)
        if "metadata" in ctx.changed:
            await _set_metadata(ctx, found)
        if "hosts" in ctx.changed:
            await _Hosts(ctx).bring()

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        wanted = wanted_metadata(ctx)
        shown = {
            key: each for key, each in found.get("metadata", {}).items() if key != _ZONE or key in wanted
        }
        return [
            *await super().differences(ctx, found),
            *differing({"metadata": wanted}, {"metadata": shown}),
            *_Hosts(ctx).differences(dict.fromkeys(found.get("hosts") or ())),
        ]

    async def adopt(self, ctx: Context, found: Json) -> None:
        ctx.data["uuid"] = found["uuid"]
        _Hosts(ctx).take_over(dict.fromkeys(ctx.props.get("hosts", ())))

    async def delete(self, ctx: Context) -> None:
        if (found := await self.read(ctx)) is None:
            return
        hosts = _Hosts(ctx)
        if others := [host for host in found["hosts"] if host not in hosts.notes]:
            raise InUse([Holder("host", host) for host in others])
        for note in hosts.notes.values():  # one that the template names goes with it, whoever has added it
            note["before"] = None
        await hosts.put_back()
        await AGGREGATES.delete(ctx.cloud, ctx.id)


class _Hosts(Entries):
    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx, "host", ctx.id)

    def wanted(self) -> Json:
        return dict.fromkeys(self.ctx.props.get("hosts", ()), True)

    async def present(self) -> Json:
        return dict.fromkeys((await AGGREGATES.get(self.ctx.cloud, self.place) or {}).get("hosts", ()), True)

    async def write(self, changes: Json, present: Json) -> None:
        for host, is_in in sorted(changes.items()):
            await _act(self.ctx, "add_host" if is_in else "remove_host", host=host)

    def differences(self, present: Json) -> Sequence[Difference]:
        return lacking("hosts", list(self.wanted()), self.wanted(), present)


async def _set_metadata(ctx: Context, found: Json) -> None:
    present = found.get("metadata") or {}
    wanted = {key: None for key in present if key != _ZONE} | wanted_metadata(ctx)
    if changes := {key: value for key, value in wanted.items() if value != present.get(key)}:
        await _act(ctx, "set_metadata", metadata=changes)


async def _act(ctx: Context, action: str, **fields: object) -> None:
    await ctx.cloud.compute.post(AGGREGATES.at(ctx.id, "action"), {action: fields})
