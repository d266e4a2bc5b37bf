"""Cinder's dialect: lists, metadata, quotas and user messages."""

import ast
import math
from collections.abc import Callable, Mapping
from typing import ClassVar

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Field, Rejection, World, checks, route
from hearth.sandbox.openstack.core.collection import Conditions, SimulatedCollection, serves
from hearth.sandbox.openstack.core.filters import Choice
from hearth.sandbox.openstack.core.paging import PAGING
from hearth.sandbox.openstack.core.table import Table

MICROSECONDS = ".000000"
trimmed = checks.optional(lambda value: checks.string(value).strip())
metadata = checks.mapping(checks.text(shortest=1), checks.string)
NAMED = {"name": Field(trimmed), "description": Field(trimmed)}


def save(world: World, table: Table, row: Json, **changes: object) -> None:
    table.update(row, {**changes, "updated_at": world.stamp(MICROSECONDS)})


def check_quota(call: ApiCall, name: str, table: Table, gigabytes: int) -> None:
    """`name` is what there would be one more of, if anything."""
    world, project = call.world, call.user.project_id
    if name and 0 <= (limit := world.quota(project, name)) <= table.count("project_id", project):
        kind = f"{name[:-1].title()}LimitExceeded"
        raise Rejection(
            413, f"{kind}: Maximum number of {name} allowed ({limit}) exceeded for quota '{name}'."
        )
    if (limit := world.quota(project, "gigabytes")) >= 0:
        rows = world.volumes.find("project_id", project) + world.snapshots.find("project_id", project)
        if gigabytes and sum(row["size"] for row in rows) + gigabytes > limit:
            amounts = f"Requested {gigabytes}G, quota is {limit}G."
            raise Rejection(413, f"VolumeSizeExceedsAvailableQuota: too many gigabytes. {amounts}")


class CinderCollection(SimulatedCollection):
    api, detail = Api.VOLUME, True
    statuses = {"create": 202, "delete": 202}
    not_filters = PAGING | {"offset", "all_tenants", "project_id", "with_count"}
    indexed = ("name", "volume_id", "instance_id", "resource_uuid")

    filterable: ClassVar[Mapping[str, int]]
    """The filters of a list, each with the microversion that brought it."""

    def conditions(self, call: ApiCall) -> Conditions:
        asked = super().conditions(call)
        unknown = [name for name in asked if call.minor < self.filterable.get(name, math.inf)]
        if unknown and call.minor >= 31:
            raise Rejection(400, f"Invalid filters {','.join(unknown)} are found in query options.")
        return {name: values[-1:] for name, values in asked.items() if name not in unknown}

    def choices(self, call: ApiCall, conditions: Conditions) -> list[Choice]:
        try:
            pairs = ast.literal_eval(conditions.pop("metadata", ["{}"])[0]).items()
        except (ValueError, SyntaxError, AttributeError):
            return [("id", [])]  # Which no row meets.
        choices = super().choices(call, conditions)
        return choices + [("metadata", [f"{key}={value}"]) for key, value in pairs] + call.scope()

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        row = super().new_row(call, {name: sent.get(name) for name in NAMED})
        row |= {"status": "creating", "created_at": call.world.stamp(MICROSECONDS), "updated_at": None}
        return row | {"user_id": call.user.id, "metadata": sent.get("metadata") or {}}

    def save(self, world: World, row: Json, changes: Json) -> None:
        save(world, self.table(world), row, **changes)


class WithMetadata(CinderCollection):
    def _edit(self, call: ApiCall, row_id: str, change: Callable[[Json], Json]) -> Reply:
        row = self.get(call, row_id)
        self.save(call.world, row, {"metadata": change(row["metadata"])})
        return Reply(200, {"metadata": row["metadata"]})

    @serves("POST", "/*/metadata")
    def _merge(self, call: ApiCall, row_id: str) -> Reply:
        return self._edit(call, row_id, lambda old: old | call.read("metadata", metadata))

    @serves("PUT", "/*/metadata")
    def _replace(self, call: ApiCall, row_id: str) -> Reply:
        return self._edit(call, row_id, lambda _: dict(call.read("metadata", metadata)))

    @serves("DELETE", "/*/metadata/*")
    def _delete_item(self, call: ApiCall, row_id: str, key: str) -> Reply:
        if key not in self.get(call, row_id)["metadata"]:
            raise Rejection(404, f"{self.label} {row_id} has no metadata with key {key}.")
        self._edit(call, row_id, lambda old: {other: value for other, value in old.items() if other != key})
        return Reply(200)


def tell_user(world: World, row: Json, resource_type: str, text: str) -> None:
    message = {"id": world.new_id(), "project_id": row["project_id"], "_serial": world.serial()}
    message |= {"resource_type": resource_type, "resource_uuid": row["id"], "user_message": text}
    world.messages.add(message | {"message_level": "ERROR", "created_at": world.stamp(MICROSECONDS)})


class Messages(CinderCollection):
    path, plural, stored_in = "/messages", "messages", "messages"
    verbs, detail = {"list": 3}, False
    filterable = dict.fromkeys(("resource_uuid", "resource_type", "message_level"), 0)


MESSAGES = Messages()


def zones_of(world: World) -> list[str]:
    return world.faults.volume_zones or world.faults.zones


@route(Api.VOLUME, "GET", "/os-availability-zone")
def zones(call: ApiCall) -> Reply:
    listed = [{"zoneName": name, "zoneState": {"available": True}} for name in zones_of(call.world)]
    return Reply(200, {"availabilityZoneInfo": listed})
