"""Designate. A change is PENDING until the name servers have it, and no 404 names an id."""

import re
from fnmatch import fnmatchcase
from functools import partial
from glob import escape
from operator import itemgetter
from uuid import UUID, uuid5

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import (
    REQUIRED,
    ApiCall,
    Field,
    Mishap,
    Rejection,
    World,
    checks,
    public,
    route,
)
from hearth.sandbox.openstack.core.collection import SimulatedCollection
from hearth.sandbox.openstack.core.paging import PAGING, cut
from hearth.sandbox.openstack.core.rejections import Wording
from hearth.sandbox.openstack.core.services import simulate
from hearth.sandbox.openstack.core.table import Table
from hearth.sandbox.openstack.core.versions import Offer

simulate(
    Api.DNS,
    Offer("/v2", "v2.0"),
    Wording(
        lambda refusal: {"code": refusal.status, "type": refusal.kind, "message": refusal.message},
        {"code": 404, "type": "not_found", "message": "resource not found"},
    ),
    listed=["zones"],
    unlisted=["record_sets"],
    quotas=["zones"],
)

_NAME = Field(checks.text(pattern=r"(\*\.)?([\w-]{1,63}\.)+"), REQUIRED, put=False)
_DESCRIPTION = Field(checks.optional(checks.text(160)), None)
_FILTERS = {"name", "type", "description", "status"}
_ADDRESSES = ("A", "AAAA")


def _propagate(world: World, zone: Json, row: Json, action: str) -> None:
    """`_scheduled` is the action that the name servers have yet to carry out."""
    zone["_turn"] += 1
    for each in (row, zone):
        if action == "DELETE" or each["_scheduled"] == "NONE":
            each["_scheduled"] = action if each is row else "UPDATE"
        each["status"] = "PENDING"
    world.after(world.faults.timings.dns, partial(_arrive, world, zone, zone["_turn"]))


def _arrive(world: World, zone: Json, turn: int) -> None:
    if zone["_turn"] != turn:
        return
    record_sets = RECORD_SETS.table(world)
    below = record_sets.find("zone_id", zone["id"])
    if zone["_scheduled"] in ("CREATE", "DELETE") and world.faults.strikes(Mishap.ZONE_ERROR):
        zone["status"] = "ERROR"
    elif zone["_scheduled"] == "DELETE":
        for row in below:
            record_sets.remove(row)
        ZONES.table(world).remove(zone)
    else:
        for row in (zone, *below):
            row.update(status="ACTIVE", _scheduled="NONE")


def _require_open(zone: Json) -> None:
    if zone["_scheduled"] == "DELETE":
        raise Rejection(400, "Can not update a deleting zone", "bad_request")


class DesignateCollection(SimulatedCollection):
    api = Api.DNS
    statuses = {"create": 202, "update": 202, "delete": 202}
    not_found = "Could not find {label}"
    order = staticmethod(itemgetter("_serial"))

    def read(self, call: ApiCall, verb: str) -> Json:
        sent: Json = call.checked(self._body_check(verb, call.minor), call.body)
        return sent

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        state = {"status": "ACTIVE", "_scheduled": "NONE", "created_at": call.world.stamp(".000000")}
        return super().new_row(call, sent) | state

    def view(self, call: ApiCall, row: Json) -> Json:
        return public(row) | {"action": row["_scheduled"]}

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        return self.view(call, row)

    def visible(self, call: ApiCall, row: Json) -> bool:
        """Even an admin sees other projects' only with a header of its own."""
        return bool(row["project_id"] == call.user.project_id)

    def conditions(self, call: ApiCall) -> dict[str, list[str]]:
        if unknown := call.query.keys() - PAGING - _FILTERS:
            raise Rejection(400, f"Invalid filters {min(unknown)}", "bad_request")
        return {}

    def over_quota(self, limit: int) -> Rejection:
        return Rejection(413, f"Quota exceeded for {self.quota}.", "over_quota")

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        rows = self.select(call, *parent_id)
        for name in _FILTERS.intersection(call.query):
            pattern = "*".join(map(escape, call.query[name][-1].lower().split("*")))
            rows = [row for row in rows if fnmatchcase((row[name] or "").lower(), pattern)]
        if call.param("limit") in (None, "max"):
            call.query["limit"] = ["1000" if call.param("limit") else "20"]
        listed = Table()
        listed.rows = {row["id"]: row for row in rows}
        page, following = cut(call, listed, rows, self.order)
        links = {"next": call.world.url(self.api, f"{call.path}?{following}")} if following else {}
        return Reply(200, {self.plural: [self.view(call, row) for row in page], "links": links})


class Zones(DesignateCollection):
    path, singular, plural = "/zones", "zone", "zones"
    label, missing, stored_in, quota = "Zone", "zone_not_found", "zones", "zones"
    update_method = "PATCH"
    fields = {
        "name": _NAME,
        "description": _DESCRIPTION,
        "email": Field(checks.text(pattern=r"[^@]+@[^@]+"), None),
        "ttl": Field(checks.integer(), 3600),
        "type": Field(checks.one_of("PRIMARY", "SECONDARY"), "PRIMARY", put=False),
        "masters": Field(checks.list_of(checks.string), []),
        "attributes": Field(checks.mapping(checks.string, checks.string), {}, put=False),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        return super().view(call, row) | {"serial": row["_turn"], "shared": False}

    def prepare(self, call: ApiCall, row: Json) -> None:
        is_primary = row["type"] == "PRIMARY"
        if bool(row["email"]) != is_primary or bool(row["masters"]) == is_primary:
            raise Rejection(400, "Provided object does not match schema", "invalid_object")
        if self.table(call.world).count("name", row["name"]):
            raise Rejection(409, "Duplicate Zone", "duplicate_zone")
        row.update(_turn=0, email=row["email"] or "hostmaster@example.com")
        _propagate(call.world, row, row, "CREATE")

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        _require_open(row)
        _propagate(call.world, row, row, "UPDATE")

    def release(self, call: ApiCall, row: Json) -> None:
        below = f".{row['name']}".lower()
        if any(other["name"].lower().endswith(below) for other in self.table(call.world).rows.values()):
            raise Rejection(400, "Please delete any subzones before deleting this zone", "zone_has_sub_zone")

    def remove(self, call: ApiCall, row: Json) -> None:
        _propagate(call.world, row, row, "DELETE")


ZONES = Zones()


class RecordSets(DesignateCollection):
    path, singular, plural = "/zones/*/recordsets", "recordset", "recordsets"
    label, missing, stored_in = "RecordSet", "recordset_not_found", "record_sets"
    parent, parent_field = ZONES, "zone_id"
    fields = {
        "name": _NAME,
        "description": _DESCRIPTION,
        "type": Field(checks.text(pattern="[A-Z]+"), REQUIRED, put=False),
        "ttl": Field(checks.optional(checks.integer()), None),
        "records": Field(checks.list_of(checks.text(65535)), REQUIRED),
    }

    def get(self, call: ApiCall, *ids: str) -> Json:
        """A missing zone is not named."""
        row = super().get(call, ids[-1])
        if row["zone_id"] != ids[0]:
            raise Rejection(404, self.not_found.format(label=self.label), self.missing)
        return row

    def select(self, call: ApiCall, *parent_id: str) -> list[Json]:
        """The two that every zone has are listed, and not stored."""
        rows = super().select(call, *parent_id)
        for zone in [ZONES.get(call, *parent_id)] if parent_id else ZONES.select(call):
            shared = self.defaults() | {
                name: zone[name] for name in ("name", "status", "_scheduled", "_serial")
            }
            shared |= {
                "zone_id": zone["id"],
                "zone_name": zone["name"],
                "records": ["ns1.simulated.invalid."],
            }
            rows += [
                shared | {"id": str(uuid5(UUID(zone["id"]), kind)), "type": kind} for kind in ("SOA", "NS")
            ]
        return rows

    def prepare(self, call: ApiCall, row: Json) -> None:
        zone = ZONES.get(call, row["zone_id"])
        _require_open(zone)
        if not re.fullmatch(rf"(.+\.)?{re.escape(zone['name'])}", row["name"]):
            raise Rejection(
                400, "RecordSet is not contained within it's parent zone", "invalid_recordset_location"
            )
        kinds = {
            each["type"]
            for each in self.select(call, zone["id"])
            if each["name"].lower() == row["name"].lower()
        }
        if row["type"] in kinds:
            raise Rejection(409, "Duplicate RecordSet", "duplicate_recordset")
        if kinds and "CNAME" in (*kinds, row["type"]):
            message = "CNAME recordsets may not share a name with any other records"
            raise Rejection(400, message, "invalid_recordset_location")
        row.update(zone_name=zone["name"], records=self._records(call, row["type"], row["records"]))
        _propagate(call.world, zone, row, "CREATE")

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        zone = self._zone_to_change(call, row)
        if "records" in changes:
            changes["records"] = self._records(call, row["type"], changes["records"])
        _propagate(call.world, zone, row, "UPDATE")

    def release(self, call: ApiCall, row: Json) -> None:
        zone = self._zone_to_change(call, row)
        _propagate(call.world, zone, zone, "UPDATE")

    def _records(self, call: ApiCall, kind: str, records: list[str]) -> list[str]:
        if kind in _ADDRESSES:
            call.checked(checks.list_of(checks.address), records, "records")
        return sorted(set(records))

    def _zone_to_change(self, call: ApiCall, row: Json) -> Json:
        _require_open(zone := ZONES.get(call, row["zone_id"]))
        return zone


RECORD_SETS = RecordSets()
route(Api.DNS, "GET", "/recordsets")(RECORD_SETS.index)


@route(Api.DNS, "GET", "/quotas/*")
def _quotas(call: ApiCall, project_id: str) -> Reply:
    return Reply(200, {"zones": call.world.quota(project_id, "zones")})
