"""What zones and record sets share: short descriptions, and changes that wait for the name servers."""

from collections.abc import Sequence
from typing import Any

from hearth.resources.api import Context, Holder, Json, Props, RestType, integer, string, unmarked

TTL = integer(
    "The seconds for which resolvers may keep an answer.", minimum=1, maximum=2**31 - 1, update=True
)
DESCRIPTION = string("Free text about it.", maximum=160, update=True)
# What the marker leaves of Designate's 160 characters.
_ROOM = 127


class DesignateType(RestType):
    busy_statuses = ("PENDING",)
    verbatim = ("description",)

    def wanted(self, props: Props) -> Props:
        shortened = {"description": self.description(props)} if "description" in props else {}
        return super().wanted(props) | shortened

    def description(self, props: Props) -> str:
        return str(props.get("description", ""))[:_ROOM]

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        return (found[name] or "")[:_ROOM] if name == "description" else super().actual(found, name, wanted)

    async def update(self, ctx: Context, found: Json) -> None:
        """Designate takes a change at any time, and in a busy zone another one is always under way."""
        await self._write_changes(ctx, found)
        self._require_ready(ctx, found)

    async def mark(self, ctx: Context, found: Json) -> None:
        if len(unmarked(found)["description"] or "") <= _ROOM:
            await super().mark(ctx, found)

    def can_be_remade(self, props: Props) -> bool:
        return True


def as_records(record_sets: Sequence[Json]) -> list[Holder]:
    return [Holder("recordset", each["id"], f"{each['name']} {each['type']}") for each in record_sets]
