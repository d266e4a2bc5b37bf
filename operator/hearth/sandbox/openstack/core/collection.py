"""A REST collection of any service: its routes, and the steps of a list, show, create, update and delete.

A service subclasses `SimulatedCollection` once with its dialect: statuses, wording, filters and the fields
that all its rows have. Each kind of object subclasses that with its fields and its own rules, and making
the one instance registers its routes.
"""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, TypeVar

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import checks, filters
from hearth.sandbox.openstack.core.call import ApiCall, Handler, route
from hearth.sandbox.openstack.core.paging import PAGING, listing, newest_first
from hearth.sandbox.openstack.core.rejections import Rejection, forbidden
from hearth.sandbox.openstack.core.table import Table, public
from hearth.sandbox.openstack.core.world import World

REQUIRED: Any = object()
UNSET: Any = object()
EVERY_VERB = dict.fromkeys(("list", "show", "create", "update", "delete"), 0)
Conditions = dict[str, list[str]]
_Method = TypeVar("_Method", bound=Handler)


@dataclass(frozen=True, slots=True)
class Field:
    """A field that a client may send in a create (`post`) or an update (`put`), from microversion `since`."""

    check: checks.Check
    default: Any = UNSET
    post: bool = True
    put: bool = True
    since: int = 0
    admin: bool = False
    """Only an admin may set it, though a create may repeat a simple default."""


def serves(method: str, suffix: str) -> Callable[[_Method], _Method]:
    """Make a method the handler of a further route below its collection's path."""

    def mark(handler: _Method) -> _Method:
        vars(handler)["route"] = method, suffix
        return handler

    return mark


class SimulatedCollection:
    # What a service declares.
    api: ClassVar[Api]
    statuses: ClassVar[Mapping[str, int]] = {"create": 201, "delete": 204}
    update_method: ClassVar[str] = "PUT"
    not_found: ClassVar[str] = "{label} {id} could not be found."
    not_filters: ClassVar[frozenset[str]] = PAGING
    order: Callable[[Json], Any] = staticmethod(newest_first)

    # What a kind declares.
    path: ClassVar[str]
    singular: ClassVar[str]
    plural: ClassVar[str]
    label: ClassVar[str]
    missing: ClassVar[str] = ""
    """The name of the not-found error, if the service names its errors."""
    stored_in: ClassVar[str]
    """The name of the kind's table in `World`."""
    fields: ClassVar[Mapping[str, Field]] = {}
    indexed: ClassVar[tuple[str, ...]] = ()
    """The filters that are answered from an index."""
    verbs: ClassVar[Mapping[str, int]] = EVERY_VERB
    """The verbs that are served, each with the microversion that brought it."""
    admin_rules: ClassVar[Mapping[str, str]] = {}
    """The verbs that need an admin, each with its policy rule."""
    quota: ClassVar[str] = ""
    detail: ClassVar[bool] = False
    """Whether the list shows summaries, and `/detail` whole rows."""
    parent: ClassVar["SimulatedCollection | None"] = None
    parent_field: ClassVar[str] = ""
    """The field with the parent's id, which a `*` in `path` stands for."""

    def __init__(self) -> None:
        defaults = ((name, field.default) for name, field in self.fields.items())
        self._defaults = [(name, value) for name, value in defaults if value not in (UNSET, REQUIRED)]
        self._for_admins = [name for name, field in self.fields.items() if field.admin]
        self._body_check = cache(self._make_body_check)
        routes: list[tuple[str, str, str, Handler]] = [
            ("list", "GET", "", self.index),
            ("list", "GET", "/detail" if self.detail else "", self.index),
            ("create", "POST", "", self.post),
            ("show", "GET", "/*", self.show),
            ("update", self.update_method, "/*", self.put),
            ("delete", "DELETE", "/*", self.delete),
        ]
        for verb, method, suffix, handler in routes:
            if verb in self.verbs:
                self.serve(method, suffix, _since(self.verbs[verb], handler))
        for name in dir(self):
            if marked := getattr(getattr(self, name), "route", None):
                self.serve(marked[0], marked[1], getattr(self, name))

    def serve(self, method: str, suffix: str, handler: Handler) -> None:
        route(self.api, method, self.path + suffix)(handler)

    # A kind's own rules.

    def admit(self, call: ApiCall, sent: Json) -> None:
        """Reject a create before it has a row."""
        if self.quota:
            self.check_quota(call.world, sent.get("project_id") or call.user.project_id)

    def prepare(self, call: ApiCall, row: Json) -> None:
        """Reject a new row, or complete it. The row is stored once this returns."""

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        """Reject or complete the changes, which are stored once this returns."""

    def release(self, call: ApiCall, row: Json) -> None:
        """Reject the delete, or remove what goes with the row."""

    def view(self, call: ApiCall, row: Json) -> Json:
        return public(row)

    def summary(self, call: ApiCall, row: Json) -> Json:
        return {"id": row["id"], "name": row["name"], "links": call.links(f"{self.path}/{row['id']}")}

    def visible(self, call: ApiCall, row: Json) -> bool:
        return call.owns(row)

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return call.owns(row)

    # A service's dialect.

    def accepted(self, verb: str, minor: int) -> Mapping[str, Field]:
        """The fields that a create or an update may send at this microversion."""
        return {
            name: field
            for name, field in self.fields.items()
            if (field.post if verb == "create" else field.put) and minor >= field.since
        }

    def read(self, call: ApiCall, verb: str) -> Json:
        """The checked fields of a create or an update."""
        sent: Json = call.read(self.singular, self._body_check(verb, call.minor))
        for name in filter(sent.__contains__, self._for_admins):
            self.check_right_to_set(call, verb, name, sent[name])
        return sent

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        own = {"id": call.world.new_id(), "project_id": call.user.project_id, "_serial": call.world.serial()}
        return own | self.defaults() | sent

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        """The reply to a show, a create or an update."""
        return {self.singular: self.view(call, row)}

    def entry(self, call: ApiCall, row: Json) -> Json:
        """A row as a list shows it."""
        return self.summary(call, row) if self.detail and "detail" not in call.path else self.view(call, row)

    def conditions(self, call: ApiCall) -> Conditions:
        """The fields that a list is filtered on, each with the values that it may have."""
        return {name: values for name, values in call.query.items() if name not in self.not_filters}

    def choices(self, call: ApiCall, conditions: Conditions) -> list[filters.Choice]:
        """Take out the conditions that an index can answer."""
        return [(name, conditions.pop(name)) for name in self.indexed if name in conditions]

    def searched(self, call: ApiCall, row: Json) -> Json:
        """What the remaining conditions are compared with."""
        return row

    def denial(self, verb: str) -> Rejection:
        return forbidden(self.api, f"{verb}_{self.singular}")

    def over_quota(self, limit: int) -> Rejection:
        return Rejection(403, f"Quota exceeded, too many {self.plural.replace('_', ' ')}.")

    # The steps, which other collections and services call too.

    def table(self, world: World) -> Table:
        table: Table = getattr(world, self.stored_in)
        return table

    def defaults(self) -> Json:
        return {
            name: copy(value) if isinstance(value, (list, dict)) else value for name, value in self._defaults
        }

    def check_right_to_set(self, call: ApiCall, verb: str, name: str, value: Any) -> None:
        field = self.fields[name]
        if field.admin and not (verb == "create" and value is field.default):
            call.require_admin(f"{verb}_{self.singular}:{name}")

    def check_quota(self, world: World, project_id: str) -> None:
        limit = world.quota(project_id, self.quota)
        if 0 <= limit <= self.table(world).count("project_id", project_id):
            raise self.over_quota(limit)

    def get_parent(self, call: ApiCall, parent_id: str) -> Json:
        assert self.parent
        return self.parent.get(call, parent_id)

    def get(self, call: ApiCall, *ids: str) -> Json:
        """The row with the last id, below the parent with the first. An invisible row counts as missing."""
        above = self.get_parent(call, ids[0])["id"] if len(ids) > 1 else None
        row = self.table(call.world).get(ids[-1])
        if row is None or (above and row[self.parent_field] != above) or not self.visible(call, row):
            message = self.not_found.format(label=self.label, id=ids[-1], parent=above)
            raise Rejection(404, message, self.missing)
        return row

    def get_to(self, verb: str, call: ApiCall, *ids: str) -> Json:
        if verb in self.admin_rules:
            call.require_admin(self.admin_rules[verb])
        row = self.get(call, *ids)
        if not self.may_change(call, row):
            raise self.denial(verb)
        return row

    def select(self, call: ApiCall, *parent_id: str) -> list[Json]:
        """The rows of a list, before it is sorted and cut into pages."""
        below = [(self.parent_field, [self.get_parent(call, each)["id"]]) for each in parent_id]
        conditions = self.conditions(call)
        rows = filters.select(self.table(call.world), below + self.choices(call, conditions))
        rows = [row for row in rows if self.visible(call, row)]
        for name, wanted in conditions.items():
            rows = [row for row in rows if filters.equals(self.searched(call, row).get(name), wanted)]
        return rows

    def create(self, call: ApiCall, sent: Json) -> Json:
        if "create" in self.admin_rules:
            call.require_admin(self.admin_rules["create"])
        self.admit(call, sent)
        row = self.new_row(call, sent)
        if self.parent:
            self.parent.get(call, row[self.parent_field])
        self.prepare(call, row)
        return self.table(call.world).add(row)

    def save(self, world: World, row: Json, changes: Json) -> None:
        self.table(world).update(row, changes)

    def remove(self, call: ApiCall, row: Json) -> None:
        """Remove the row now, or start the transition that will."""
        self.table(call.world).remove(row)

    # The handlers.

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        rows = self.select(call, *parent_id)
        return listing(call, self.plural, self.table(call.world), rows, self.entry, self.order)

    def show(self, call: ApiCall, *ids: str) -> Reply:
        return self.reply(call, "show", self.get(call, *ids))

    def post(self, call: ApiCall, *parent_id: str) -> Reply:
        sent = self.read(call, "create") | ({self.parent_field: parent_id[0]} if parent_id else {})
        return self.reply(call, "create", self.create(call, sent))

    def put(self, call: ApiCall, *ids: str) -> Reply:
        changes = self.read(call, "update")
        row = self.get_to("update", call, *ids)
        self.change(call, row, changes)
        self.save(call.world, row, changes)
        return self.reply(call, "update", row)

    def delete(self, call: ApiCall, *ids: str) -> Reply:
        row = self.get_to("delete", call, *ids)
        self.release(call, row)
        self.remove(call, row)
        return Reply(self.statuses["delete"])

    def reply(self, call: ApiCall, verb: str, row: Json) -> Reply:
        return Reply(self.statuses.get(verb, 200), self.body(call, verb, row))

    def _make_body_check(self, verb: str, minor: int) -> checks.Check:
        fields = self.accepted(verb, minor)
        required = [name for name in fields if verb == "create" and fields[name].default is REQUIRED]
        return checks.record({name: field.check for name, field in fields.items()}, required)


def _since(minor: int, handler: Handler) -> Handler:
    def gated(call: ApiCall, *ids: str) -> Reply:
        call.require_version(minor)
        return handler(call, *ids)

    return gated if minor else handler
