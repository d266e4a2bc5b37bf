"""Neutron's dialect: validation, policy, filters, bulk create and tags."""

from collections.abc import Iterable
from typing import Any, ClassVar

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import (
    REQUIRED,
    ApiCall,
    Field,
    Rejection,
    World,
    checks,
    filters,
    public,
    route,
)
from hearth.sandbox.openstack.core.collection import Conditions, SimulatedCollection
from hearth.sandbox.openstack.core.paging import PAGING, by_id

_STANDARD = ("created_at", "updated_at", "revision_number", "tags")
_tag_list = checks.list_of(checks.string, 50, unique=True)


NAME = Field(checks.text(pattern=r"(\S(.*\S)?)?"), "")
DESCRIPTION = Field(checks.string, "")
DESCRIBED = {"name": NAME, "description": DESCRIPTION}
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


class NeutronCollection(SimulatedCollection):
    api = Api.NETWORK
    not_filters = PAGING | {"tags", "tags-any", "fields"}
    order = staticmethod(by_id)

    computed: ClassVar[tuple[str, ...]] = ()
    """Fields that can be filtered on but not sent."""
    rbac_type: ClassVar[str] = ""
    standard: ClassVar[bool] = True
    """Whether rows have tags, time stamps and a revision number."""
    taggable: ClassVar[bool] = True
    bulk: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        cls.quota = cls.singular

    def __init__(self) -> None:
        super().__init__()
        if self.standard and self.taggable:
            route(self.api, "PUT", f"{self.path.removeprefix('/qos')}/*/tags")(self._set_tags)

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = public(row)
        if self.rbac_type:
            shown["shared"] = shared_with(call.world, row, call.user.project_id)
        return shown

    def visible(self, call: ApiCall, row: Json) -> bool:
        return call.owns(row) or (bool(self.rbac_type) and shared_with(call.world, row, call.user.project_id))

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        return {self.singular: self.entry(call, row) if verb == "show" else self.view(call, row)}

    def entry(self, call: ApiCall, row: Json) -> Json:
        shown = self.view(call, row)
        if "fields" not in call.query:
            return shown
        return {name: shown[name] for name in call.query["fields"] if name in shown}

    def over_quota(self, limit: int) -> Rejection:
        return Rejection(409, f"Quota exceeded for resources: ['{self.singular}'].", "OverQuota")

    def conditions(self, call: ApiCall) -> Conditions:
        conditions = super().conditions(call)
        if unknown := self._unknown(conditions):
            raise Rejection(400, f"{unknown} is invalid attribute for filtering")
        return conditions

    def choices(self, call: ApiCall, conditions: Conditions) -> list[filters.Choice]:
        names = ("id", "name", "description", "project_id", "tenant_id", *self.indexed)
        choices = [(name, conditions.pop(name)) for name in names if all(conditions.get(name, [""]))]
        return choices + filters.tag_choices(call)

    def searched(self, call: ApiCall, row: Json) -> Json:
        return self.view(call, row)

    def select(self, call: ApiCall, *parent_id: str) -> list[Json]:
        if marker := call.param("marker"):
            self.get(call, marker)
        return super().select(call, *parent_id)

    def read(self, call: ApiCall, verb: str) -> Json:
        """`create` checks its own fields, because a bulk request and other services call it too."""
        if not isinstance(call.body, dict) or self.singular not in call.body:
            raise Rejection(400, f"Unable to find '{self.singular}' in request body")
        sent = self._object(call.body[self.singular])
        return sent if verb == "create" else self._checked(call, sent, verb)

    def create(self, call: ApiCall, sent: Any) -> Json:
        sent = dict(self._object(sent))
        project = sent.pop("project_id", None) or sent.get("tenant_id") or call.user.project_id
        sent.pop("tenant_id", None)
        if project != call.user.project_id and not call.user.admin:
            raise Rejection(400, "Only an admin may name another project in 'project_id'.")
        given = self._checked(call, sent, "create")
        for name, field in self.fields.items():
            if field.default is REQUIRED and name not in given:
                raise Rejection(400, f"Required attribute '{name}' not specified")
        row = super().create(call, given | {"project_id": project})
        if self.rbac_type and row.pop("shared", False):
            grant(call.world, self.rbac_type, row, "access_as_shared", True)
        return row

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        return self.blank(call.world, sent["project_id"]) | sent

    def blank(self, world: World, project_id: str) -> Json:
        row = {"id": world.new_id(), "project_id": project_id, "tenant_id": project_id, **self.defaults()}
        if self.standard:
            row.update(tags=[], created_at=world.stamp(), updated_at=world.stamp(), revision_number=1)
        return row

    def save(self, world: World, row: Json, changes: Json) -> None:
        if self.rbac_type and "shared" in changes:
            grant(world, self.rbac_type, row, "access_as_shared", changes.pop("shared"))
        if self.standard:
            changes = {**changes, "updated_at": world.stamp(), "revision_number": row["revision_number"] + 1}
        super().save(world, row, changes)

    def remove(self, call: ApiCall, row: Json) -> None:
        for policy in call.world.rbac_policies.find("object_id", row["id"]):
            call.world.rbac_policies.remove(policy)
        super().remove(call, row)

    def put(self, call: ApiCall, *ids: str) -> Reply:
        if call.if_match and call.if_match != f"revision_number={self.get(call, *ids)['revision_number']}":
            raise Rejection(
                412, f"The condition {call.if_match} is not met.", "RevisionNumberConstraintFailed"
            )
        return super().put(call, *ids)

    def post(self, call: ApiCall, *parent_id: str) -> Reply:
        if not (isinstance(call.body, dict) and self.plural in call.body):
            return super().post(call, *parent_id)
        if not self.bulk or not isinstance(call.body[self.plural], list) or not call.body[self.plural]:
            raise Rejection(400, "Bulk operation not supported")
        made: list[Json] = []
        try:
            for sent in call.body[self.plural]:
                made.append(self.create(call, self._object(sent).get(self.singular, sent)))
        except Rejection:
            for row in reversed(made):
                self.release(call, row)
                self.remove(call, row)
            raise
        return Reply(201, {self.plural: [self.view(call, row) for row in made]})

    def _set_tags(self, call: ApiCall, row_id: str) -> Reply:
        row = self.get_to("update", call, row_id)
        tags = {"tags": sorted(call.read("tags", _tag_list))}
        self.save(call.world, row, tags)
        return Reply(200, tags)

    def _unknown(self, names: Iterable[str]) -> list[str]:
        read_only = ("id", "project_id", "tenant_id", *self.computed, *(_STANDARD if self.standard else ()))
        return [name for name in names if name not in self.fields and name not in read_only]

    def _checked(self, call: ApiCall, sent: Json, verb: str) -> Json:
        if unknown := self._unknown(sent):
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
            self.check_right_to_set(call, verb, name, given[name])
        return given

    def _object(self, sent: Any) -> Json:
        if not isinstance(sent, dict):
            raise Rejection(400, f"The {self.singular} in the request body is not an object")
        return sent
