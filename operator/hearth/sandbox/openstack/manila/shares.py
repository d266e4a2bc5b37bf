"""Shares, with their access rules and snapshots."""

import json
from functools import partial

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Mishap, Rejection, World, checks, route
from hearth.sandbox.openstack.core.collection import Conditions, serves
from hearth.sandbox.openstack.core.filters import Choice
from hearth.sandbox.openstack.manila.dialect import DESCRIBED, TEXT, ManilaCollection
from hearth.sandbox.openstack.manila.networks import SHARE_NETWORKS
from hearth.sandbox.openstack.manila.types import HAS_SERVERS, SHARE_TYPES

QUOTAS = ("shares", "share_networks")
_METADATA = checks.mapping(checks.text(255, 1), checks.text(1023, 1))
_AT_CREATE = Field(TEXT.check, None, put=False)
_AT_UPDATE = Field(TEXT.check, post=False)
_RULE = {"access_type": checks.string, "access_to": checks.string, "access_level": checks.one_of("ro", "rw")}
# What the lab's driver can do.
_ACCESS_TYPES = {"NFS": "ip", "CIFS": "user"}


class Shares(ManilaCollection):
    path, singular, plural = "/shares", "share", "shares"
    label, stored_in, quota = "Share", "shares", "shares"
    indexed = ("name", "share_network_id")
    fields = {
        **dict.fromkeys(("name", "description", "share_type", "share_network_id", "snapshot_id"), _AT_CREATE),
        **dict.fromkeys(("display_name", "display_description"), _AT_UPDATE),
        "share_proto": Field(
            lambda value: checks.one_of(*_ACCESS_TYPES)(str(value).upper()), REQUIRED, put=False
        ),
        "size": Field(checks.integer(1), REQUIRED, put=False),
        "metadata": Field(_METADATA, {}, put=False),
        "is_public": Field(checks.boolean, False),
    }

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        if "limit" not in call.query:
            call.query.pop("offset", None)
        return super().index(call)

    def choices(self, call: ApiCall, conditions: Conditions) -> list[Choice]:
        pairs = json.loads(call.param("metadata") or "{}").items()
        return [*super().choices(call, conditions), *(("metadata", [f"{k}={v}"]) for k, v in pairs)]

    def view(self, call: ApiCall, row: Json) -> Json:
        return super().view(call, row) | {"availability_zone": "nova"}

    def prepare(self, call: ApiCall, row: Json) -> None:
        types, wanted = SHARE_TYPES.table(call.world), row["share_type"] or "default"
        kind = SHARE_TYPES.get(call, (types.first("name", wanted) or {"id": wanted})["id"])
        network = row["share_network_id"] and SHARE_NETWORKS.get(call, row["share_network_id"])
        has_server = checks.boolean(kind["extra_specs"][HAS_SERVERS])
        if has_server and not network:
            raise Rejection(400, f"Share network must be set when the {HAS_SERVERS} is true.")
        if row["snapshot_id"]:
            SNAPSHOTS.get(call, row["snapshot_id"])
        self.change(call, row, row)
        row.update(share_type=kind["id"], status="creating", _rules=[])
        call.world.after(call.world.faults.timings.share, partial(self._made, call, row, has_server))

    def _made(self, call: ApiCall, row: Json, has_server: bool) -> None:
        works = bool(row["share_network_id"]) == has_server
        if works and has_server:
            try:
                SHARE_NETWORKS.start_server(call, SHARE_NETWORKS.get(call, row["share_network_id"]))
            except Rejection:
                works = False
        row["status"] = (
            "available" if works and not call.world.faults.strikes(Mishap.SHARE_CREATE_ERROR) else "error"
        )

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if changes.get("is_public"):
            call.require_admin("share:set_public_share")
        changes.update(
            {name: changes.pop(f"display_{name}") for name in DESCRIBED if f"display_{name}" in changes}
        )

    def release(self, call: ApiCall, row: Json) -> None:
        if row["status"] not in ("available", "error", "inactive"):
            raise Rejection(
                403, "Invalid share: Share status must be one of ('available', 'error', 'inactive')."
            )
        if count := SNAPSHOTS.table(call.world).count("share_id", row["id"]):
            raise Rejection(403, f"Invalid share: Share still has {count} dependent snapshots.")

    def remove(self, call: ApiCall, row: Json) -> None:
        def end() -> None:
            if call.world.faults.strikes(Mishap.SHARE_ERROR_DELETING):
                row["status"] = "error_deleting"
            else:
                self.table(call.world).remove(row)

        row["status"] = "deleting"
        call.world.after(call.world.faults.timings.share, end)

    @serves("PUT", "/*/metadata")
    def replace_metadata(self, call: ApiCall, row_id: str) -> Reply:
        changes = {"metadata": call.read("metadata", _METADATA)}
        self.save(call.world, self.get(call, row_id), changes)
        return Reply(200, changes)

    @serves("GET", "/*/export_locations")
    def export_locations(self, call: ApiCall, row_id: str) -> Reply:
        is_there = self.get(call, row_id)["status"] == "available"
        return Reply(
            200, {"export_locations": [{"path": f"192.0.2.10:/shares/{row_id}"}] if is_there else []}
        )

    @serves("POST", "/*/action")
    def act(self, call: ApiCall, row_id: str) -> Reply:
        row, world = self.get(call, row_id), call.world
        if "reset_status" in call.body:
            call.require_admin("share:reset_status")
            row["status"] = call.body["reset_status"]["status"]
            return Reply(202)
        if row["status"] != "available":
            raise Rejection(400, f"Invalid share: Share status must be available, and is {row['status']}.")
        if "deny_access" in call.body:
            rule = next(
                (each for each in row["_rules"] if _id_of(each) == call.body["deny_access"]["access_id"]),
                None,
            )
            if rule is None:
                raise Rejection(404, self.not_found)
            rule["state"] = "queued_to_deny"
            world.after(world.faults.timings.share, partial(_carry_out, world, row, rule))
            return Reply(202)
        rule = {"access_level": "rw"} | call.fields("allow_access", _RULE, ("access_type", "access_to"))
        if _id_of(rule) in map(_id_of, row["_rules"]):
            raise Rejection(400, f"Share access {_id_of(rule)} exists.")
        rule["state"] = "queued_to_apply"
        row["_rules"].append(rule)
        world.after(world.faults.timings.share, partial(_carry_out, world, row, rule))
        return Reply(200, {"access": rule | {"id": _id_of(rule)}})


def _id_of(rule: Json) -> str:
    return f"{rule['access_type']}:{rule['access_to']}"


def _carry_out(world: World, share: Json, rule: Json) -> None:
    if rule["state"] == "queued_to_deny":
        share["_rules"] = [each for each in share["_rules"] if each is not rule]
    elif rule["access_type"] != _ACCESS_TYPES[share["share_proto"]] or world.faults.strikes(
        Mishap.ACCESS_RULE_ERROR
    ):
        rule["state"] = "error"
    else:
        rule["state"] = "active"


class Snapshots(ManilaCollection):
    path, singular, plural = "/snapshots", "snapshot", "snapshots"
    label, stored_in = "Snapshot", "share_snapshots"
    statuses = {"create": 202, "delete": 202}
    indexed = ("name", "share_id")
    fields = {**DESCRIBED, "share_id": Field(checks.string, REQUIRED, put=False)}

    def prepare(self, call: ApiCall, row: Json) -> None:
        if SHARES.get(call, row["share_id"])["status"] != "available":
            raise Rejection(400, "Invalid share: Source share status must be available")
        row["status"] = "available"


SHARES, SNAPSHOTS = Shares(), Snapshots()


@route(Api.SHARES, "GET", "/share-access-rules")
def _rules(call: ApiCall) -> Reply:
    call.require_version(45)
    rules = SHARES.get(call, call.param("share_id") or "")["_rules"]
    return Reply(200, {"access_list": [rule | {"id": _id_of(rule)} for rule in rules]})


@route(Api.SHARES, "GET", "/quota-sets/*/detail")
def _quotas(call: ApiCall, project_id: str) -> Reply:
    world = call.world
    used = {name: vars(world)[name].count("project_id", project_id) for name in QUOTAS}
    usage = {name: {"limit": world.quota(project_id, name), "in_use": used[name]} for name in QUOTAS}
    return Reply(200, {"quota_set": usage})
