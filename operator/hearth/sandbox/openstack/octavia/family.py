"""What a load balancer and everything under it share: one change at a time, finished later by a provider."""

from copy import copy
from functools import partial
from typing import Any, ClassVar

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import checks, filters
from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.faults import Mishap
from hearth.sandbox.openstack.core.paging import PAGING, listing
from hearth.sandbox.openstack.core.rejections import MissingParent, Rejection
from hearth.sandbox.openstack.core.table import Table, public
from hearth.sandbox.openstack.core.world import World

STATUS = "provisioning_status"
REQUIRED: Any = object()
Fields = dict[str, tuple[checks.Check, Any]]
COMMON: Fields = {"admin_state_up": (checks.boolean, True), "tags": (checks.list_of(checks.string), [])}
NAMED: Fields = {**COMMON, "name": (checks.string, "")}
DESCRIBED: Fields = {**NAMED, "description": (checks.string, "")}
port_number = checks.integer(1, 65535)

_FAMILY: list["Kind"] = []


def invalid(reason: str) -> Rejection:
    return Rejection(400, f"Validation failure: {reason}")


def references(table: Table, field: str, row_id: str) -> list[Json]:
    return [{"id": row["id"]} for row in table.find(field, row_id)]


class Kind:
    """`fields` gives each field's check and default, and `fixed` names those that a PUT cannot change.

    `parent` is the table and field through which a row hangs from the one that takes it along. A kind
    whose `path` has a `*` is addressed below that parent.
    """

    path: ClassVar[str]
    singular: ClassVar[str]
    plural: ClassVar[str]
    label: ClassVar[str]
    stored_in: ClassVar[str]
    fields: ClassVar[Fields]
    fixed: ClassVar[tuple[str, ...]] = ()
    parent: ClassVar[tuple[str, str]] = ("load_balancers", "_balancer")
    quota: ClassVar[str] = ""

    def __init__(self) -> None:
        _FAMILY.append(self)
        for method, suffix, handler in (
            ("GET", "", self.index),
            ("POST", "", self.post),
            ("GET", "/*", self.show),
            ("PUT", "/*", self.put),
            ("DELETE", "/*", self.delete),
        ):
            route(Api.LOAD_BALANCER, method, f"/lbaas{self.path}{suffix}")(handler)

    def balancer_of(self, call: ApiCall, row: Json) -> Json:
        """The load balancer that a new row is to go under."""
        parent = self._parent_kind().get(call, row[self.parent[1]])
        return call.world.load_balancers.rows[parent["_balancer"]]

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        """Refuse a row as it would be after a create or an update, or complete it. It is then stored."""

    def check_delete(self, call: ApiCall, row: Json) -> None:
        """Refuse a delete."""

    def forget(self, world: World, row: Json) -> None:
        """Drop what refers to a row that the provider has removed."""

    def view(self, call: ApiCall, row: Json) -> Json:
        return public(row)

    def table(self, world: World) -> Table:
        table: Table = getattr(world, self.stored_in)
        return table

    def get(self, call: ApiCall, *ids: str) -> Json:
        if len(ids) > 1:
            self._require_parent(call, ids[0])
        row = self.table(call.world).get(ids[-1])
        if row is None or (len(ids) > 1 and row[self.parent[1]] != ids[0]):
            raise Rejection(404, f"{self.label} {ids[-1]} not found.")
        require_owner(call, row["project_id"])
        return row

    def _require_parent(self, call: ApiCall, parent_id: str) -> Json:
        kind = self._parent_kind()
        if kind.table(call.world).get(parent_id) is None:
            raise MissingParent(404, f"{kind.label} {parent_id} not found.")
        return kind.get(call, parent_id)

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        query = {name: v for name, v in call.query.items() if name not in PAGING | filters.TAG_FILTERS}
        shown, choices = query.pop("fields", None), filters.tag_choices(call)
        if parent_id:
            choices.append((self.parent[1], [self._require_parent(call, *parent_id)["id"]]))
        project = query.pop("project_id", None if call.user.admin else [call.user.project_id])
        if project:
            require_owner(call, project[-1])
        for name in ("load_balancer_id", "loadbalancer_id") if self.plural in ("listeners", "pools") else ():
            choices += [("_balancer", query.pop(name)[-1:])] if name in query else []
        if query.keys() - self.fields.keys() - {"id", STATUS, "operating_status"}:
            raise Rejection(400, "One or more arguments are either duplicate or invalid")
        choices += [("project_id", project)] if project else []
        rows = filters.without_excluded_tags(call, filters.select(self.table(call.world), choices))
        rows = [
            row for row in rows if all(filters.equals(row.get(name), v[-1:]) for name, v in query.items())
        ]

        def view(call: ApiCall, row: Json) -> Json:
            return {name: value for name, value in self.view(call, row).items() if not shown or name in shown}

        reply = listing(
            call, self.plural, self.table(call.world), rows, view, lambda row: int(row["_serial"])
        )
        return Reply(200, {f"{self.plural}_links": []} | reply.body)

    def show(self, call: ApiCall, *ids: str) -> Reply:
        return Reply(200, {self.singular: self.view(call, self.get(call, *ids))})

    def post(self, call: ApiCall, *parent_id: str) -> Reply:
        world = call.world
        if parent_id:
            self._require_parent(call, *parent_id)
        required = [name for name, (_, default) in self.fields.items() if default is REQUIRED]
        row = self._read(call, list(self.fields), required, project_id=checks.string, tenant_id=checks.string)
        row = {name: copy(default) for name, (_, default) in self.fields.items() if name not in row} | row
        row |= {"id": world.new_id(), STATUS: "PENDING_CREATE", "operating_status": "OFFLINE"}
        row |= {"created_at": world.stamp(""), "updated_at": None, "_serial": world.serial()}
        row |= {self.parent[1]: parent_id[0]} if parent_id else {}
        balancer = self.balancer_of(call, row)
        row |= dict.fromkeys(("project_id", "tenant_id"), balancer["project_id"]) | {
            "_balancer": balancer["id"]
        }
        if balancer is not row:
            require_active(balancer)
        if (
            0
            <= world.quota(row["project_id"], self.quota)
            <= self.table(world).count("project_id", row["project_id"])
        ):
            raise Rejection(403, f"Quota has been met for resources: {self.label}")
        self.check(call, row, None)
        self.table(world).add(row)
        begin(world, row, "PENDING_CREATE")
        return Reply(201, {self.singular: self.view(call, row)})

    def put(self, call: ApiCall, *ids: str) -> Reply:
        changes = self._read(call, [name for name in self.fields if name not in self.fixed], [])
        row = self.get(call, *ids)
        require_active(call.world.load_balancers.rows[row["_balancer"]])
        changed = row | changes | {"updated_at": call.world.stamp("")}
        self.check(call, changed, row)
        self.table(call.world).update(row, changed)
        begin(call.world, row, "PENDING_UPDATE")
        return Reply(200, {self.singular: self.view(call, row)})

    def delete(self, call: ApiCall, *ids: str) -> Reply:
        row = self.get(call, *ids)
        self.check_delete(call, row)
        if row["_balancer"] != row["id"]:
            require_active(call.world.load_balancers.rows[row["_balancer"]])
        begin(call.world, row, "PENDING_DELETE")
        return Reply(204)

    def _read(self, call: ApiCall, names: list[str], required: list[str], **more: checks.Check) -> Json:
        """A null stands for the default."""
        allowed = {name: self.fields[name][0] for name in names} | more
        allowed = {
            name: check if name in required else checks.optional(check) for name, check in allowed.items()
        }
        sent = call.fields(self.singular, allowed, required)
        defaults = {name: default for name, (_, default) in self.fields.items() if default is not REQUIRED}
        return {name: copy(defaults.get(name)) if value is None else value for name, value in sent.items()}

    def _parent_kind(self) -> "Kind":
        return next(kind for kind in _FAMILY if kind.stored_in == self.parent[0])


def require_owner(call: ApiCall, project_id: str) -> None:
    """Unlike the other services, Octavia admits that another project's object exists."""
    if not call.owns({"project_id": project_id}):
        raise Rejection(403, "Policy does not allow this request to be performed.")


def require_active(balancer: Json) -> None:
    if balancer[STATUS] != "ACTIVE":
        raise Rejection(409, f"Load Balancer {balancer['id']} is immutable and cannot be updated.")


def begin(world: World, row: Json, status: str) -> None:
    balancer = world.load_balancers.rows[row["_balancer"]]
    balancer[STATUS] = "PENDING_UPDATE"
    row[STATUS] = status
    fails = world.faults.strikes(Mishap.LOAD_BALANCER_ERROR)
    world.after(world.faults.timings.load_balancer, partial(_settle, world, row, fails))


def _settle(world: World, changed: Json, fails: bool) -> None:
    if world.faults.provider_stopped:
        world.faults.postponed.append(partial(_settle, world, changed, fails))
        return
    balancer = world.load_balancers.rows[changed["_balancer"]]
    if fails:
        changed[STATUS] = balancer[STATUS] = "ERROR"
        return
    for kind in _FAMILY:  # Parents come before their children.
        for row in kind.table(world).find("_balancer", balancer["id"]):
            parent_table, parent_field = kind.parent
            if row[STATUS] == "PENDING_DELETE" or not getattr(world, parent_table).get(row[parent_field]):
                kind.table(world).remove(row)
                kind.forget(world, row)
            else:
                row.update({STATUS: "ACTIVE", "updated_at": world.stamp("")})
                row["operating_status"] = "ONLINE" if row["admin_state_up"] else "OFFLINE"
