"""OS::Designate::RecordSet. It is often the Stack's only part of a zone that others share."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from hearth.cloud.services.designate import RECORD_SETS, ZONES, record_sets_of
from hearth.resources.api import Blocked, Collection, Context, Holder, Json, NotFound, Props, Reason, Refused
from hearth.resources.core.base import Listing
from hearth.resources.core.refusals import naming_rivals
from hearth.resources.core.schema import list_of, string
from hearth.resources.core.spelling import empty_is_unset, unordered
from hearth.resources.designate.base import DESCRIPTION, TTL, DesignateType, as_records

_TYPES = (
    "A",
    "AAAA",
    "CAA",
    "CERT",
    "CNAME",
    "MX",
    "NAPTR",
    "NS",
    "PTR",
    "SOA",
    "SPF",
    "SRV",
    "SSHFP",
    "TXT",
)


class RecordSet(DesignateType):
    name = "OS::Designate::RecordSet"
    summary = "The DNS records of one name and type in a zone."
    collection = RECORD_SETS
    properties = {
        "zone": string("Its zone.", required=True, refers="zone"),
        "name": string(
            "Its name, to which the zone's is added unless it ends in a dot. By default a generated one.",
            maximum=255,
            spelling=empty_is_unset,
        ),
        "type": string("The type of its records.", required=True, allowed=_TYPES),
        "records": list_of(
            "Each record's data, as in a zone file.", required=True, update=True, spelling=unordered
        ),
        "ttl": TTL,
        "description": DESCRIPTION,
    }
    cleared = {"description": "", "ttl": None}
    deletes_at_once = True
    name_limit = 63

    def objects(self, ctx: Context) -> Collection:
        return record_sets_of(ctx.props["zone"]) if "zone" in ctx.props else RECORD_SETS

    def exclusive(self, props: Props) -> Iterable[str]:
        if name := props.get("name"):
            yield f"recordset:{props['zone']}:{name.lower()}:{props['type']}"

    def wanted(self, props: Props) -> Props:
        wanted = super().wanted(props) | {"records": list(dict.fromkeys(map(str, props["records"])))}
        return {name: value for name, value in wanted.items() if value or name != "name"}

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        if name == "name" and wanted:
            ours, theirs = (_in_zone(each, found["zone_name"]).lower() for each in (wanted, found[name]))
            return wanted if ours == theirs else found[name]
        return super().actual(found, name, wanted)

    async def create(self, ctx: Context) -> Json:
        fields = self.request(ctx) | {"name": await _full_name(ctx)}
        del fields["zone_id"]
        async with naming_rivals(lambda: _rivals(ctx, fields["name"])):
            return await self.objects(ctx).create(ctx.cloud, fields)

    async def find(self, ctx: Context) -> Sequence[Json]:
        try:
            return await self.objects(ctx).marked(ctx.cloud, ctx.marker)
        except NotFound:
            if await ZONES.get(ctx.cloud, ctx.props["zone"]):
                raise
            return ()

    async def write(self, ctx: Context, fields: Json) -> Json:
        return await ctx.cloud.service(ZONES.api).put(self.objects(ctx).at(ctx.id), fields)

    async def delete(self, ctx: Context) -> None:
        try:
            await super().delete(ctx)
        except Refused:
            # Designate changes nothing in a zone that it is deleting, even if that delete has failed.
            zone = await ZONES.get(ctx.cloud, ctx.props["zone"]) if "zone" in ctx.props else None
            if not zone or zone["action"] != "DELETE":
                raise

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        """A generated name is recognised only without the zone's."""
        return [
            (
                found | {"name": found["name"].removesuffix(f".{found['zone_name']}")},
                {"zone": found["zone_id"]},
            )
            for found in await listing(RECORD_SETS)
        ]


def _in_zone(name: str, zone: str) -> str:
    return name if name.endswith(".") else f"{name}.{zone}"


async def _full_name(ctx: Context) -> str:
    name = ctx.props.get("name") or re.sub(r"[^\w.-]", "-", ctx.generated_name, flags=re.ASCII)
    if name.endswith("."):
        return name
    if (zone := await ZONES.get(ctx.cloud, ctx.props["zone"])) is None:
        raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The zone {ctx.props['zone']} is gone.")
    return _in_zone(name, zone["name"])


async def _rivals(ctx: Context, name: str) -> Sequence[Holder]:
    """A CNAME shares its name with no other type."""
    kind, listed = ctx.props["type"], await record_sets_of(ctx.props["zone"]).list(ctx.cloud, {"name": name})
    namesakes = (each for each in listed if each["name"].lower() == name.lower())
    return as_records([each for each in namesakes if each["type"] in (kind, "CNAME") or kind == "CNAME"])
