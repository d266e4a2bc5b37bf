"""OS::Designate::Zone. Designate deletes a zone with all its records, so anyone else's stop the delete."""

from collections.abc import Iterable, Sequence
from typing import Any

from hearth.cloud.services.designate import ZONES, record_sets_of, shares_of
from hearth.resources.api import Attribute, Context, Fault, Holder, InUse, Json, NotFound, Props, Refused
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.context import Peer, Peers
from hearth.resources.core.refusals import as_holders, naming_holders
from hearth.resources.core.schema import known, list_of, mapping, string
from hearth.resources.core.spelling import empty_is_unset, unordered
from hearth.resources.designate.base import DESCRIPTION, TTL, DesignateType, as_records
from hearth.resources.helpers.metadata import as_text

_ONLY_FOR = {"email": "PRIMARY", "ttl": "PRIMARY", "primaries": "SECONDARY"}


class Zone(DesignateType):
    name = "OS::Designate::Zone"
    summary = "A DNS zone."
    collection = ZONES
    kind = "zone"
    quota = "zones"
    properties = {
        "name": string("Its domain name, which ends in a dot.", required=True, maximum=255),
        "ttl": TTL,
        "description": DESCRIPTION,
        "email": string("The address of whoever runs a primary zone.", update=True, spelling=empty_is_unset),
        "type": string(
            "A secondary zone is copied from its `primaries`.",
            default="PRIMARY",
            allowed=("PRIMARY", "SECONDARY"),
        ),
        "primaries": list_of(
            "The name servers that a secondary zone is copied from.",
            update=True,
            aliases=["masters"],
            spelling=unordered,
        ),
        "attributes": mapping("Hints by which Designate chooses its pool of name servers.", spelling=as_text),
    }
    attributes = {"serial": Attribute("Its serial number when it was last read.")}
    renamed = {"primaries": "masters"}
    cleared = {"description": ""}

    def check(self, props: Props) -> Iterable[Fault]:
        if not (kind := known(props, "type")):
            return
        if not props.get(needed := "email" if kind == "PRIMARY" else "primaries"):
            yield Fault(f"A {kind} zone needs the property {needed}.", ("type",))
        for name, only in _ONLY_FOR.items():
            if known(props, name) and kind != only:
                yield Fault(f"Only a {only} zone takes the property {name}.", (name,))

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        """Designate deletes no zone that has another below it."""
        labels = (known(props, "name") or "").split(".")
        for start in range(1, len(labels) - 1):
            yield from peers.naming(self.name, "name", ".".join(labels[start:]))

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"zone:{props['name'].lower()}"

    def wanted(self, props: Props) -> Props:
        hints = {"attributes": as_text(props["attributes"])} if "attributes" in props else {}
        return {name: value for name, value in (super().wanted(props) | hints).items() if value != []}

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        if name == "primaries":
            actual, wanted = ([str(each).removesuffix(":53") for each in side] for side in (actual, wanted))
        return super().matches(name, actual, wanted)

    async def write(self, ctx: Context, fields: Json) -> Json:
        return await ctx.cloud.service(ZONES.api).call("PATCH", ZONES.at(ctx.id), body=fields)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        listed = await ZONES.list(ctx.cloud, {"name": ctx.props["name"]})
        return as_holders("zone", (each for each in listed if each["id"] != ctx.id))

    async def delete(self, ctx: Context) -> None:
        """It does not wait for other changes, which never end while the name servers are away."""
        if (found := await self.read(ctx)) is None:
            return
        attempts = Attempts(ctx, "delete")
        if (found["action"], found["status"]) == ("DELETE", "PENDING"):
            attempts.wait("Designate is deleting it.")
        attempts.block_if_failing(
            "Designate accepts the delete, and then its name servers fail to carry it out."
        )
        if found["action"] != "DELETE" and (records := await _records(ctx, found)):
            raise InUse(as_records(records))
        async with naming_holders(lambda: _holders(ctx, found), _is_held):
            await ZONES.delete(ctx.cloud, ctx.id)
        attempts.sent("Designate is deleting it.")


async def _records(ctx: Context, zone: Json) -> list[Json]:
    """Those that someone has added. Designate keeps the two at the top, and all of a secondary zone."""
    try:
        listed = await record_sets_of(ctx.id).list(ctx.cloud) if zone["type"] == "PRIMARY" else []
    except NotFound:
        if await ZONES.get(ctx.cloud, ctx.id):
            raise
        return []
    return [each for each in listed if not (each["name"] == zone["name"] and each["type"] in ("SOA", "NS"))]


async def _holders(ctx: Context, zone: Json) -> list[Holder]:
    below = await ZONES.list(ctx.cloud, {"name": f"*.{zone['name']}"})
    shares = await shares_of(ctx.id).list(ctx.cloud) if zone.get("shared") else []
    return [
        *as_holders("zone", below),
        *(
            Holder("zone share", each["id"], behind=Holder("project", each["target_project_id"]))
            for each in shares
        ),
    ]


def _is_held(refusal: Refused) -> bool:
    return refusal.kind in ("zone_has_sub_zone", "zone_is_shared")
