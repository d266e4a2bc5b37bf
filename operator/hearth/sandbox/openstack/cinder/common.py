"""What Cinder's volumes, snapshots and backups share: lists, metadata, quotas and user messages."""

import ast
from collections.abc import Callable, Collection

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.filters import Choice, equals, select
from hearth.sandbox.openstack.core.paging import PAGING, listing
from hearth.sandbox.openstack.core.rejections import Rejection
from hearth.sandbox.openstack.core.table import Table, public
from hearth.sandbox.openstack.core.world import ZONE, World

MICROSECONDS = ".000000"
label = checks.optional(lambda value: checks.string(value).strip())
metadata = checks.mapping(checks.text(shortest=1), checks.string)
_NOT_FILTERS = PAGING | {"offset", "all_tenants", "project_id", "with_count"}
_INDEXED = ("name", "volume_id", "instance_id", "resource_uuid")


def new_row(call: ApiCall, sent: Json) -> Json:
    world = call.world
    row = {"id": world.new_id(), "status": "creating", "created_at": world.stamp(MICROSECONDS)}
    named = {"name": sent.get("name"), "description": sent.get("description"), "updated_at": None}
    owner = {"project_id": call.user.project_id, "user_id": call.user.id, "_serial": world.serial()}
    return row | named | owner | {"metadata": sent.get("metadata") or {}}


def save(world: World, table: Table, row: Json, **changes: object) -> None:
    table.update(row, {**changes, "updated_at": world.stamp(MICROSECONDS)})


def filtered(call: ApiCall, table: Table, allowed: Collection[str]) -> list[Json]:
    query = {name: values[-1] for name, values in call.query.items() if name not in _NOT_FILTERS}
    if (unknown := [name for name in query if name not in allowed]) and call.minor >= 31:
        raise Rejection(400, f"Invalid filters {','.join(unknown)} are found in query options.")
    query = {name: value for name, value in query.items() if name in allowed}
    choices: list[Choice] = [(name, [query.pop(name)]) for name in _INDEXED if name in query]
    try:
        pairs = ast.literal_eval(query.pop("metadata", "{}")).items()
    except (ValueError, SyntaxError, AttributeError):
        return []
    rows = select(table, choices + [("metadata", [f"{key}={value}"]) for key, value in pairs] + call.scope())
    return [row for row in rows if all(equals(row.get(name), [value]) for name, value in query.items())]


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
            raise Rejection(
                413, f"VolumeSizeExceedsAvailableQuota: exceeds allowed gigabytes quota of {limit}G."
            )


def serve_metadata(path: str, table_of: Callable[[World], Table], name: str) -> None:
    def edit(call: ApiCall, row_id: str, change: Callable[[Json], Json]) -> Json:
        row = call.owned(table_of(call.world), row_id, name)
        save(call.world, table_of(call.world), row, metadata=change(row["metadata"]))
        return {"metadata": row["metadata"]}

    @route(Api.VOLUME, "GET", f"{path}/*/metadata")
    def show(call: ApiCall, row_id: str) -> Reply:
        return Reply(200, {"metadata": call.owned(table_of(call.world), row_id, name)["metadata"]})

    @route(Api.VOLUME, "POST", f"{path}/*/metadata")
    def merge(call: ApiCall, row_id: str) -> Reply:
        return Reply(200, edit(call, row_id, lambda old: old | call.read("metadata", metadata)))

    @route(Api.VOLUME, "PUT", f"{path}/*/metadata")
    def replace(call: ApiCall, row_id: str) -> Reply:
        return Reply(200, edit(call, row_id, lambda _: dict(call.read("metadata", metadata))))

    @route(Api.VOLUME, "PUT", f"{path}/*/metadata/*")
    def set_item(call: ApiCall, row_id: str, key: str) -> Reply:
        item = call.read("meta", checks.record({key: checks.string}, (key,)))
        edit(call, row_id, lambda old: old | item)
        return Reply(200, {"meta": item})

    @route(Api.VOLUME, "DELETE", f"{path}/*/metadata/*")
    def delete_item(call: ApiCall, row_id: str, key: str) -> Reply:
        if key not in show(call, row_id).body["metadata"]:
            raise Rejection(404, f"{name} {row_id} has no metadata with key {key}.")
        edit(call, row_id, lambda old: {other: value for other, value in old.items() if other != key})
        return Reply(200)


def tell_user(world: World, row: Json, resource_type: str, text: str) -> None:
    message = {"id": world.new_id(), "project_id": row["project_id"], "_serial": world.serial()}
    message |= {"resource_type": resource_type, "resource_uuid": row["id"], "user_message": text}
    world.messages.add(message | {"message_level": "ERROR", "created_at": world.stamp(MICROSECONDS)})


@route(Api.VOLUME, "GET", "/messages")
def messages(call: ApiCall) -> Reply:
    call.require_version(3)
    rows = filtered(call, call.world.messages, ("resource_uuid", "resource_type", "message_level"))
    return listing(call, "messages", call.world.messages, rows, lambda _, row: public(row))


@route(Api.VOLUME, "GET", "/os-availability-zone")
def zones(call: ApiCall) -> Reply:
    return Reply(200, {"availabilityZoneInfo": [{"zoneName": ZONE, "zoneState": {"available": True}}]})
