"""Octavia's dialect. A load balancer and all under it take one change at a time, ended by a provider."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import itemgetter

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Mishap, Rejection, World, checks, filters
from hearth.sandbox.openstack.core.collection import Conditions, SimulatedCollection
from hearth.sandbox.openstack.core.paging import PAGING
from hearth.sandbox.openstack.core.rejections import MissingParent
from hearth.sandbox.openstack.core.table import Table
from hearth.sandbox.openstack.core.versions import OFFERS

STATUS = "provisioning_status"
LAYER_4 = "layer4"
"""A provider without HTTP, disabled load balancers or a cascading delete."""
COMMON = {"admin_state_up": Field(checks.boolean, True), "tags": Field(checks.list_of(checks.string), [])}
NAMED = {**COMMON, "name": Field(checks.string, "")}
DESCRIBED = {**NAMED, "description": Field(checks.string, "")}
_OWNER = dict.fromkeys(("project_id", "tenant_id"), Field(checks.optional(checks.string)))
port_number = checks.integer(1, 65535)

_FAMILY: list["OctaviaCollection"] = []


def invalid(reason: str) -> Rejection:
    return Rejection(400, f"Validation failure: {reason}")


def newest_minor(world: World) -> int:
    """A request names no version, so Octavia's own decides which fields there are."""
    version = world.faults.newest.get(Api.LOAD_BALANCER, OFFERS[Api.LOAD_BALANCER].version)
    return int(version.partition(".")[2])


def require_provider_can(balancer: Json, is_basic: bool, what: str) -> None:
    if balancer["provider"] == LAYER_4 and not is_basic:
        raise Rejection(
            501, f"Provider '{LAYER_4}' does not support a requested option: {what} is not supported"
        )


def references(table: Table, field: str, row_id: str) -> list[Json]:
    return [{"id": row["id"]} for row in table.find(field, row_id)]


class OctaviaCollection(SimulatedCollection):
    """A row goes when its parent goes. A kind that names no `parent` hangs from the load balancer."""

    api = Api.LOAD_BALANCER
    not_found = "{label} {id} not found."
    not_filters = PAGING | {"tags", "tags-any"}
    order = staticmethod(itemgetter("_serial"))
    parent_field = "_balancer"

    def __init__(self) -> None:
        super().__init__()
        _FAMILY.append(self)

    def balancer_of(self, call: ApiCall, row: Json) -> Json:
        """The load balancer that a new row is to go under."""
        return call.world.load_balancers.rows[self.get_parent(call, row[self.parent_field])["_balancer"]]

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        """Reject a row as it would be after a create or an update, or complete it. It is then stored."""

    def forget(self, world: World, row: Json) -> None:
        """Drop what refers to a row that the provider has removed."""

    def visible(self, call: ApiCall, row: Json) -> bool:
        return True

    def get(self, call: ApiCall, *ids: str) -> Json:
        row = super().get(call, *ids)
        require_owner(call, row["project_id"])
        return row

    def get_parent(self, call: ApiCall, parent_id: str) -> Json:
        if self.parent and self.parent.table(call.world).get(parent_id) is None:
            raise MissingParent(404, f"{self.parent.label} {parent_id} not found.")
        return super().get_parent(call, parent_id)

    def over_quota(self, limit: int) -> Rejection:
        return Rejection(403, f"Quota has been met for resources: {self.label}")

    def conditions(self, call: ApiCall) -> Conditions:
        return {name: v if name == "project_id" else v[-1:] for name, v in super().conditions(call).items()}

    def choices(self, call: ApiCall, conditions: Conditions) -> list[filters.Choice]:
        choices = filters.tag_choices(call)
        if project := conditions.pop("project_id", None if call.user.admin else [call.user.project_id]):
            require_owner(call, project[-1])
            choices.append(("project_id", project))
        if conditions.keys() - self.fields.keys() - {"id", STATUS, "operating_status"}:
            raise Rejection(400, "One or more arguments are either duplicate or invalid")
        return choices

    def _later_fields(self, call: ApiCall) -> set[str]:
        return {name for name, field in self.fields.items() if field.since > newest_minor(call.world)}

    def entry(self, call: ApiCall, row: Json) -> Json:
        later = self._later_fields(call)
        return {name: value for name, value in self.view(call, row).items() if name not in later}

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        return {self.singular: self.entry(call, row)}

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        return Reply(200, {f"{self.plural}_links": []} | super().index(call, *parent_id).body)

    def accepted(self, verb: str, minor: int) -> Mapping[str, Field]:
        fields = super().accepted(verb, minor)
        nullable = {name: Field(checks.optional(field.check)) for name, field in fields.items()}
        required = {name: field for name, field in fields.items() if field.default is REQUIRED}
        return nullable | required | _OWNER if verb == "create" else nullable

    def read(self, call: ApiCall, verb: str) -> Json:
        """A null stands for the default."""
        sent = call.body.get(self.singular) if isinstance(call.body, dict) else None
        if isinstance(sent, dict) and (unknown := sorted(self._later_fields(call) & sent.keys())):
            noun = "attributes" if unknown[1:] else "attribute"
            raise Rejection(400, f"Unknown {noun} for argument {self.singular}: {', '.join(unknown)}")
        sent, defaults = super().read(replace(call, minor=newest_minor(call.world)), verb), self.defaults()
        return {name: defaults.get(name) if value is None else value for name, value in sent.items()}

    def post(self, call: ApiCall, *parent_id: str) -> Reply:
        if parent_id:
            self.get_parent(call, *parent_id)
        return super().post(call, *parent_id)

    def admit(self, call: ApiCall, sent: Json) -> None:
        """The quota is checked in `prepare`, once the load balancer has told whose the row is."""

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        world = call.world
        row = self.defaults() | sent | {"id": world.new_id(), "operating_status": "OFFLINE"}
        return row | {"created_at": world.stamp(""), "updated_at": None, "_serial": world.serial()}

    def prepare(self, call: ApiCall, row: Json) -> None:
        balancer = self.balancer_of(call, row)
        row.update(dict.fromkeys(_OWNER, balancer["project_id"]), _balancer=balancer["id"])
        if balancer is not row:
            require_active(balancer)
        self.check_quota(call.world, row["project_id"])
        self.check(call, row, None)

    def create(self, call: ApiCall, sent: Json) -> Json:
        row = super().create(call, sent)
        begin(call.world, row, "PENDING_CREATE")
        return row

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        require_active(call.world.load_balancers.rows[row["_balancer"]])
        changes.update(row | changes, updated_at=call.world.stamp(""))
        self.check(call, changes, row)

    def save(self, world: World, row: Json, changes: Json) -> None:
        super().save(world, row, changes)
        begin(world, row, "PENDING_UPDATE")

    def remove(self, call: ApiCall, row: Json) -> None:
        if row["_balancer"] != row["id"]:
            require_active(call.world.load_balancers.rows[row["_balancer"]])
        begin(call.world, row, "PENDING_DELETE")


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
        parents = kind.parent.table(world) if kind.parent else world.load_balancers
        for row in kind.table(world).find("_balancer", balancer["id"]):
            if row[STATUS] == "PENDING_DELETE" or not parents.get(row[kind.parent_field]):
                kind.table(world).remove(row)
                kind.forget(world, row)
            else:
                row.update({STATUS: "ACTIVE", "updated_at": world.stamp("")})
                row["operating_status"] = "ONLINE" if row["admin_state_up"] else "OFFLINE"
