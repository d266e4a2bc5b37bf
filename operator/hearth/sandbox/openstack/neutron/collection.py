"""What all Neutron resources have in common: validation, policy, filters, bulk create and tags."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import checks, filters
from hearth.sandbox.openstack.core.call import ApiCall, Handler, route
from hearth.sandbox.openstack.core.paging import PAGING, by_id, listing
from hearth.sandbox.openstack.core.rejections import Rejection, forbidden
from hearth.sandbox.openstack.core.table import Table, public
from hearth.sandbox.openstack.core.world import World

REQUIRED: Any = object()
UNSET: Any = object()
_NOT_FILTERS = PAGING | filters.TAG_FILTERS | {"fields", "page_reverse", "changed_since", "verbose"}
_STANDARD = ("created_at", "updated_at", "revision_number", "tags")
_tag_list = checks.list_of(checks.string, 50, unique=True)


@dataclass(frozen=True, slots=True)
class Field:
    """A field that a client may send. With `admin`, members may at most repeat a simple default."""

    check: checks.Check
    default: Any = UNSET
    post: bool = True
    put: bool = True
    admin: bool = False


NAME = Field(checks.text(pattern=r"(\S(.*\S)?)?"), "")
DESCRIPTION = Field(checks.string, "")
ENABLED = Field(checks.boolean, True)
REFERENCE = Field(checks.optional(checks.uuid), None)


def in_stored_order(objects: checks.Check) -> checks.Check:
    """Neutron returns a list of objects in its database's order, not in the one that they were sent in."""
    return lambda value: sorted(objects(value), key=lambda item: [item[name] for name in sorted(item)])


def invalid(reason: str) -> Rejection:
    return Rejection(400, f"Invalid input for operation: {reason}.", "InvalidInput")


def bad_request(resource: str, reason: str) -> Rejection:
    return Rejection(400, f"Bad {resource} request: {reason}.", "BadRequest")


def shared_with(world: World, row: Json, project_id: str, action: str = "access_as_shared") -> bool:
    return any(
        grant["action"] == action and grant["target_tenant"] in ("*", project_id)
        for grant in world.rbac_policies.find("object_id", row["id"])
    )


def grant(world: World, kind: str, row: Json, action: str, wanted: bool) -> None:
    """Share with everyone, or stop. Neutron keeps `shared` and `router:external` as RBAC policies."""
    for old in world.rbac_policies.find("object_id", row["id"]):
        if old["action"] == action and old["target_tenant"] == "*":
            world.rbac_policies.remove(old)
    if wanted:
        owner = dict.fromkeys(("project_id", "tenant_id"), row["project_id"])
        target = {"object_type": kind, "object_id": row["id"], "action": action, "target_tenant": "*"}
        world.rbac_policies.add({"id": world.new_id(), **owner, **target})


class Collection:
    """A subclass declares its fields, and overrides the steps that do more than store them."""

    path: ClassVar[str]
    singular: ClassVar[str]
    plural: ClassVar[str]
    label: ClassVar[str]
    missing: ClassVar[str]
    stored_in: ClassVar[str]
    fields: ClassVar[dict[str, Field]]
    computed: ClassVar[tuple[str, ...]] = ()
    indexed: ClassVar[tuple[str, ...]] = ()
    rbac_type: ClassVar[str] = ""
    standard: ClassVar[bool] = True
    taggable: ClassVar[bool] = True
    bulk: ClassVar[bool] = False

    def prepare(self, call: ApiCall, row: Json) -> None:
        """Refuse a new row, or complete it. The row is stored once this returns."""

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        """Refuse or complete the changes, which are stored once this returns."""

    def release(self, call: ApiCall, row: Json) -> None:
        """Refuse the delete, or remove what goes with the row."""

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = public(row)
        if self.rbac_type:
            shown["shared"] = shared_with(call.world, row, call.user.project_id)
        return shown

    def visible(self, call: ApiCall, row: Json) -> bool:
        return call.owns(row) or (bool(self.rbac_type) and shared_with(call.world, row, call.user.project_id))

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return call.owns(row)

    def choices(self, query: dict[str, list[str]]) -> list[filters.Choice]:
        """Take from the query the filters that an index can answer."""
        names = ("id", "name", "description", "project_id", "tenant_id", *self.indexed)
        return [(name, query.pop(name)) for name in names if name in query and all(query[name])]

    def table(self, world: World) -> Table:
        table: Table = getattr(world, self.stored_in)
        return table

    def get(self, call: ApiCall, row_id: str) -> Json:
        row = self.table(call.world).get(row_id)
        if row is None or not self.visible(call, row):
            raise Rejection(404, f"{self.label} {row_id} could not be found.", self.missing)
        return row

    def get_to(self, verb: str, call: ApiCall, row_id: str) -> Json:
        row = self.get(call, row_id)
        if not self.may_change(call, row):
            raise forbidden(Api.NETWORK, f"{verb}_{self.singular}")
        return row

    def create(self, call: ApiCall, sent: Any) -> Json:
        world = call.world
        sent = dict(self._object(sent))
        project = sent.pop("project_id", None) or sent.get("tenant_id") or call.user.project_id
        sent.pop("tenant_id", None)
        if project != call.user.project_id and not call.user.admin:
            raise Rejection(400, "Only an admin may name another project in 'project_id'.")
        given = self._checked(call, sent, "create")
        for name, field in self.fields.items():
            if field.default is REQUIRED and name not in given:
                raise Rejection(400, f"Required attribute '{name}' not specified")
        limit = world.quota(project, self.singular)
        if 0 <= limit <= self.table(world).count("project_id", project):
            raise Rejection(409, f"Quota exceeded for resources: ['{self.singular}'].", "OverQuota")
        row = self.blank(world, project) | given
        self.prepare(call, row)
        if self.rbac_type and row.pop("shared", False):
            grant(world, self.rbac_type, row, "access_as_shared", True)
        return self.table(world).add(row)

    def blank(self, world: World, project_id: str) -> Json:
        row: Json = {"id": world.new_id(), "project_id": project_id, "tenant_id": project_id}
        for name, field in self.fields.items():
            if field.default is not UNSET and field.default is not REQUIRED:
                row[name] = copy(field.default)
        if self.standard:
            row.update(tags=[], created_at=world.stamp(), updated_at=world.stamp(), revision_number=1)
        return row

    def save(self, world: World, row: Json, changes: Json) -> None:
        if self.standard:
            changes = {**changes, "updated_at": world.stamp(), "revision_number": row["revision_number"] + 1}
        self.table(world).update(row, changes)

    def destroy(self, call: ApiCall, row: Json) -> None:
        self.release(call, row)
        for policy in call.world.rbac_policies.find("object_id", row["id"]):
            call.world.rbac_policies.remove(policy)
        self.table(call.world).remove(row)

    def post(self, call: ApiCall) -> Reply:
        if not (isinstance(call.body, dict) and self.plural in call.body):
            return Reply(201, {self.singular: self.view(call, self.create(call, self.unwrap(call)))})
        if not self.bulk or not isinstance(call.body[self.plural], list) or not call.body[self.plural]:
            raise Rejection(400, "Bulk operation not supported")
        made: list[Json] = []
        try:
            for sent in call.body[self.plural]:
                made.append(self.create(call, self._object(sent).get(self.singular, sent)))
        except Rejection:
            for row in reversed(made):
                self.destroy(call, row)
            raise
        return Reply(201, {self.plural: [self.view(call, row) for row in made]})

    def put(self, call: ApiCall, row_id: str) -> Reply:
        changes = self._checked(call, self.unwrap(call), "update")
        row = self.get_to("update", call, row_id)
        self.change(call, row, changes)
        if self.rbac_type and "shared" in changes:
            grant(call.world, self.rbac_type, row, "access_as_shared", changes.pop("shared"))
        self.save(call.world, row, changes)
        return Reply(200, {self.singular: self.view(call, row)})

    def delete(self, call: ApiCall, row_id: str) -> Reply:
        self.destroy(call, self.get_to("delete", call, row_id))
        return Reply(204)

    def show(self, call: ApiCall, row_id: str) -> Reply:
        return Reply(200, {self.singular: self._asked_fields(call, self.get(call, row_id))})

    def index(self, call: ApiCall) -> Reply:
        query = {name: values for name, values in call.query.items() if name not in _NOT_FILTERS}
        if unknown := [name for name in query if name not in self.fields and not self._read_only(name)]:
            raise Rejection(400, f"{unknown} is invalid attribute for filtering")
        table = self.table(call.world)
        rows = filters.select(table, self.choices(query) + filters.tag_choices(call))
        rows = [row for row in filters.without_excluded_tags(call, rows) if self.visible(call, row)]
        if since := call.param("changed_since"):
            rows = [row for row in rows if row["updated_at"][:19] >= since[:19]]
        for name, wanted in query.items():
            rows = [row for row in rows if filters.equals(self.view(call, row).get(name), wanted)]
        if marker := call.param("marker"):
            self.get(call, marker)
        return listing(call, self.plural, table, rows, self._asked_fields, by_id)

    def unwrap(self, call: ApiCall) -> Json:
        if not isinstance(call.body, dict) or self.singular not in call.body:
            raise Rejection(400, f"Unable to find '{self.singular}' in request body")
        return self._object(call.body[self.singular])

    def serve(self, method: str, suffix: str, handler: Handler) -> None:
        route(Api.NETWORK, method, self.path + suffix)(handler)

    def __init__(self) -> None:
        self.serve("GET", "", self.index)
        self.serve("POST", "", self.post)
        self.serve("GET", "/*", self.show)
        self.serve("PUT", "/*", self.put)
        self.serve("DELETE", "/*", self.delete)
        if self.standard and self.taggable:
            self.serve("GET", "/*/tags", lambda call, at: Reply(200, {"tags": self.get(call, at)["tags"]}))
            self.serve("PUT", "/*/tags", self._tagger(200, lambda call, _: call.read("tags", _tag_list)))
            self.serve("POST", "/*/tags", self._tagger(200, lambda c, old: old + c.read("tags", _tag_list)))
            self.serve("DELETE", "/*/tags", self._tagger(204, lambda *_: []))
            self.serve("PUT", "/*/tags/*", self._tagger(201, lambda _, old, tag: [*old, tag]))
            self.serve("DELETE", "/*/tags/*", self._tagger(204, _without_tag))

    def _tagger(self, status: int, edit: Callable[..., list[str]]) -> Handler:
        def handler(call: ApiCall, row_id: str, *tag: str) -> Reply:
            row = self.get_to("update", call, row_id)
            tags = call.checked(_tag_list, sorted(set(edit(call, row["tags"], *tag))), "tags")
            self.save(call.world, row, {"tags": tags})
            return Reply(status, {"tags": tags} if status == 200 else None)

        return handler

    def _asked_fields(self, call: ApiCall, row: Json) -> Json:
        shown = self.view(call, row)
        if "fields" not in call.query:
            return shown
        return {name: shown[name] for name in call.query["fields"] if name in shown}

    def _read_only(self, name: str) -> bool:
        always = ("id", "project_id", "tenant_id")
        return name in always or name in self.computed or (self.standard and name in _STANDARD)

    def _checked(self, call: ApiCall, sent: Json, verb: str) -> Json:
        if unknown := [name for name in sent if name not in self.fields and not self._read_only(name)]:
            raise Rejection(400, f"Unrecognized attribute(s) '{', '.join(unknown)}'")
        given = {}
        for name, value in sent.items():
            field = self.fields.get(name)
            if verb == "create" and not (field and field.post):
                raise Rejection(400, f"Attribute '{name}' not allowed in POST")
            if field is None or (verb == "update" and not field.put):
                raise Rejection(400, f"Cannot update read-only attribute {name}")
            try:
                given[name] = field.check(value)
            except ValueError as error:
                raise Rejection(400, f"Invalid input for {name}. Reason: {error}.") from None
            if field.admin and not (verb == "create" and given[name] is field.default):
                call.require_admin(f"{verb}_{self.singular}:{name}")
        return given

    def _object(self, sent: Any) -> Json:
        if not isinstance(sent, dict):
            raise Rejection(400, f"The {self.singular} in the request body is not an object")
        return sent


def _without_tag(_: ApiCall, tags: list[str], tag: str) -> list[str]:
    if tag not in tags:
        raise Rejection(404, f"Tag {tag} could not be found.", "TagNotFound")
    return [other for other in tags if other != tag]
