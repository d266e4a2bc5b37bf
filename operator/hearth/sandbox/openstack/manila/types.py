"""Share types. A new cloud has the lab's two."""

from hearth.cloud.wire import Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, World, checks
from hearth.sandbox.openstack.core.collection import EVERY_VERB, serves
from hearth.sandbox.openstack.manila.dialect import ManilaCollection

HAS_SERVERS = "driver_handles_share_servers"
_IS_PUBLIC = "share_type_access:is_public"
_SPECS = checks.mapping(checks.string, lambda value: checks.text(255, 1)(str(value)))


class ShareTypes(ManilaCollection):
    path, singular, plural = "/types", "share_type", "share_types"
    label, stored_in, not_found = "Share type", "share_types", "Share type not found."
    detail = False
    verbs = EVERY_VERB | {"update": 50}
    admin_rules = {verb: f"share_type:{verb}" for verb in ("create", "update", "delete")}
    fields = {
        "name": Field(checks.text(255, 1), REQUIRED),
        "description": Field(checks.optional(checks.string), None, since=41),
        _IS_PUBLIC: Field(checks.boolean, True),
        "extra_specs": Field(_SPECS, REQUIRED, put=False),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return call.user.admin or bool(row[_IS_PUBLIC])

    def view(self, call: ApiCall, row: Json) -> Json:
        return {name: row[name] for name in ("id", *self.fields)}

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        every = call.user.admin and call.param("is_public") == "all"
        rows = [row for row in self.table(call.world).rows.values() if every or row[_IS_PUBLIC]]
        return Reply(200, {self.plural: [self.view(call, row) for row in rows]})

    def prepare(self, call: ApiCall, row: Json) -> None:
        if HAS_SERVERS not in row["extra_specs"]:
            raise Rejection(400, f"Required extra specs '{HAS_SERVERS}' not specified.")
        self.change(call, row, row)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if self.table(call.world).first("name", changes.get("name", "")) not in (None, row):
            raise Rejection(409, f"Share Type {changes['name']} already exists.")
        if changes.get("description") == "":
            changes["description"] = None

    def release(self, call: ApiCall, row: Json) -> None:
        if vars(call.world)["shares"].count("share_type", row["id"]):
            raise Rejection(400, f"Share Type {row['id']} deletion is not allowed while shares use it.")

    @serves("POST", "/*/extra_specs")
    def set_specs(self, call: ApiCall, row_id: str) -> Reply:
        row, specs = self.get_to("update", call, row_id), call.read("extra_specs", _SPECS)
        row["extra_specs"] = row["extra_specs"] | specs
        return Reply(200, {"extra_specs": specs})

    @serves("DELETE", "/*/extra_specs/*")
    def unset_spec(self, call: ApiCall, row_id: str, key: str) -> Reply:
        if self.get_to("update", call, row_id)["extra_specs"].pop(key, None) is None:
            raise Rejection(404, f"Share Type {row_id} has no extra specs with key {key}.")
        return Reply(202)


SHARE_TYPES = ShareTypes()


def seed(world: World) -> None:
    for number, name in enumerate(("default", "networked")):
        row = {"id": f"5a5e0000-0000-4000-a000-00000000000{number}", "name": name, "description": None}
        specs = {HAS_SERVERS: str(name == "networked"), "snapshot_support": "True"}
        SHARE_TYPES.table(world).add(row | {"project_id": None, _IS_PUBLIC: True, "extra_specs": specs})
