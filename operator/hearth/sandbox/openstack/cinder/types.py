"""Volume types, with their extra specs and access lists."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.collection import SimulatedCollection, serves

DEFAULT = "__DEFAULT__"
_PUBLIC = "os-volume-type-access:is_public"
_SHOWN_TO_MEMBERS = ("multiattach", "RESKEY:availability_zones", "replication_enabled")
_specs = checks.mapping(checks.text(pattern=r"[a-zA-Z0-9_:. /-]+"), checks.string)


class VolumeTypes(SimulatedCollection):
    api, statuses = Api.VOLUME, {"delete": 202}
    path, singular, plural = "/types", "volume_type", "volume_types"
    label, stored_in = "Volume type", "volume_types"
    admin_rules = dict.fromkeys(("update", "delete"), "volume_extension:type_update")
    admin_rules["create"] = "volume_extension:type_create"
    fields = {
        "name": Field(checks.text(shortest=1), REQUIRED),
        "description": Field(checks.optional(checks.string), None),
        "extra_specs": Field(_specs, {}, put=False),
        _PUBLIC: Field(checks.boolean, put=False),
        "is_public": Field(checks.boolean, post=False),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return bool(call.user.admin or row["is_public"] or call.user.project_id in row["access"])

    def view(self, call: ApiCall, row: Json) -> Json:
        specs = {
            key: value for key, value in row["specs"].items() if call.user.admin or key in _SHOWN_TO_MEMBERS
        }
        shown = {name: row[name] for name in ("id", "name", "description", "is_public")}
        return shown | {"extra_specs": specs, _PUBLIC: row["is_public"]}

    def select(self, call: ApiCall, *parent_id: str) -> list[Json]:
        rows = [kind for kind in call.world.volume_types.rows.values() if self.visible(call, kind)]
        if call.user.admin and str(call.param("is_public")).lower() != "none":
            rows = [kind for kind in rows if kind["is_public"] == call.flag("is_public")]
        return rows

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        body = super().index(call).body
        return Reply(200, {key.replace("types_links", "type_links"): value for key, value in body.items()})

    def admit(self, call: ApiCall, sent: Json) -> None:
        _refuse_taken(call, sent["name"])

    def prepare(self, call: ApiCall, row: Json) -> None:
        del row["project_id"]
        row.update(is_public=row.pop(_PUBLIC, True), specs=row.pop("extra_specs"), access=[])

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        _refuse_taken(call, (row | changes)["name"], row)
        if changes.get("description") is None:
            changes.pop("description", None)

    def release(self, call: ApiCall, row: Json) -> None:
        refuse_in_use(call, row)
        if row["name"] == DEFAULT:
            raise Rejection(400, "The default volume type cannot be deleted.")
        for extras in (call.world.encryptions, call.world.qos_associations):
            for extra in extras.find("volume_type_id", row["id"]):
                extras.remove(extra)

    @serves("POST", "/*/extra_specs")
    def set_specs(self, call: ApiCall, type_id: str) -> Reply:
        sent, kind = call.read("extra_specs", _specs), self.get_to("update", call, type_id)
        refuse_in_use(call, kind)
        kind["specs"].update(sent)
        return Reply(200, {"extra_specs": sent})

    @serves("DELETE", "/*/extra_specs/*")
    def delete_spec(self, call: ApiCall, type_id: str, key: str) -> Reply:
        kind = self.get_to("update", call, type_id)
        refuse_in_use(call, kind)
        key = key.rpartition(".")[0] or key  # what follows the last dot names the reply's format
        if kind["specs"].pop(key, None) is None:
            raise Rejection(404, f"Volume Type {type_id} has no extra specs with key {key}.")
        return Reply(202)

    @serves("GET", "/*/os-volume-type-access")
    def access(self, call: ApiCall, type_id: str) -> Reply:
        kind = self.get_to("update", call, type_id)
        if kind["is_public"]:
            raise Rejection(404, "Access list not available for public volume types.")
        entries = [{"volume_type_id": type_id, "project_id": project} for project in kind["access"]]
        return Reply(200, {"volume_type_access": entries})

    @serves("POST", "/*/action")
    def change_access(self, call: ApiCall, type_id: str) -> Reply:
        kind = self.get_to("update", call, type_id)
        adding = "addProjectAccess" in call.checked(checks.mapping(), call.body)
        key = "addProjectAccess" if adding else "removeProjectAccess"
        project = call.fields(key, {"project": checks.string}, ("project",))["project"]
        if kind["is_public"]:
            raise Rejection(400, "A public volume type has no access list.")
        if adding == (project in kind["access"]):
            raise Rejection(409 if adding else 404, f"Access to {type_id} for {project} is already as asked.")
        (kind["access"].append if adding else kind["access"].remove)(project)
        return Reply(202)


def find_type(call: ApiCall, name_or_id: str) -> Json:
    types = call.world.volume_types
    kind = types.get(name_or_id) or types.first("name", name_or_id)
    if kind is None or not VOLUME_TYPES.visible(call, kind):
        raise Rejection(404, f"Volume type {name_or_id} could not be found.")
    return kind


def _refuse_taken(call: ApiCall, name: str, kind: Json | None = None) -> None:
    if call.world.volume_types.first("name", name) not in (None, kind):
        raise Rejection(409, f"Volume Type {name} already exists.")


def refuse_in_use(call: ApiCall, kind: Json) -> None:
    if call.world.volumes.count("volume_type_id", kind["id"]):
        raise Rejection(400, "Target volume type is still in use.")


VOLUME_TYPES = VolumeTypes()
