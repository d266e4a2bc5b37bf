"""Volume types, with their extra specs and access lists."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.paging import listing
from hearth.sandbox.openstack.core.rejections import Rejection

DEFAULT = "__DEFAULT__"
_PUBLIC = "os-volume-type-access:is_public"
_SHOWN_TO_MEMBERS = ("multiattach", "RESKEY:availability_zones", "replication_enabled")
_specs = checks.mapping(checks.text(pattern=r"[a-zA-Z0-9_:. /-]+"), checks.string)
_COMMON = {"name": checks.text(shortest=1), "description": checks.optional(checks.string)}


def _visible(call: ApiCall, kind: Json) -> bool:
    return bool(call.user.admin or kind["is_public"] or call.user.project_id in kind["access"])


def find_type(call: ApiCall, name_or_id: str) -> Json:
    types = call.world.volume_types
    kind = types.get(name_or_id) or types.first("name", name_or_id)
    if kind is None or not _visible(call, kind):
        raise Rejection(404, f"Volume type {name_or_id} could not be found.")
    return kind


def _by_id(call: ApiCall, type_id: str) -> Json:
    if type_id not in call.world.volume_types.rows:
        raise Rejection(404, f"Volume type {type_id} could not be found.")
    return find_type(call, type_id)


def _to_change(call: ApiCall, type_id: str) -> Json:
    call.require_admin("volume_extension:type_update")
    return _by_id(call, type_id)


def _view(call: ApiCall, kind: Json) -> Json:
    specs = {
        key: value for key, value in kind["specs"].items() if call.user.admin or key in _SHOWN_TO_MEMBERS
    }
    shown = {name: kind[name] for name in ("id", "name", "description", "is_public")}
    return shown | {"extra_specs": specs, _PUBLIC: kind["is_public"]}


def _refuse_taken(call: ApiCall, name: str, kind: Json | None = None) -> None:
    if call.world.volume_types.first("name", name) not in (None, kind):
        raise Rejection(409, f"Volume Type {name} already exists.")


def _refuse_in_use(call: ApiCall, kind: Json) -> None:
    if call.world.volumes.count("volume_type_id", kind["id"]):
        raise Rejection(400, "Target volume type is still in use.")


@route(Api.VOLUME, "GET", "/types")
def index(call: ApiCall) -> Reply:
    rows = [kind for kind in call.world.volume_types.rows.values() if _visible(call, kind)]
    if call.user.admin and str(call.param("is_public")).lower() != "none":
        rows = [kind for kind in rows if kind["is_public"] == call.flag("is_public")]
    return listing(call, "volume_types", call.world.volume_types, rows, _view)


@route(Api.VOLUME, "GET", "/types/*")
def show(call: ApiCall, type_id: str) -> Reply:
    kind = find_type(call, DEFAULT) if type_id == "default" else _by_id(call, type_id)
    return Reply(200, {"volume_type": _view(call, kind)})


@route(Api.VOLUME, "POST", "/types")
def create(call: ApiCall) -> Reply:
    sent = call.fields("volume_type", {**_COMMON, "extra_specs": _specs, _PUBLIC: checks.boolean}, ("name",))
    call.require_admin("volume_extension:type_create")
    _refuse_taken(call, sent["name"])
    kind = {"id": call.world.new_id(), "name": sent["name"], "description": sent.get("description")}
    kind |= {"is_public": sent.get(_PUBLIC, True), "specs": sent.get("extra_specs", {}), "access": []}
    call.world.volume_types.add(kind | {"_serial": call.world.serial()})
    return Reply(200, {"volume_type": _view(call, kind)})


@route(Api.VOLUME, "PUT", "/types/*")
def update(call: ApiCall, type_id: str) -> Reply:
    changes = call.fields("volume_type", {**_COMMON, "is_public": checks.boolean})
    kind = _to_change(call, type_id)
    _refuse_taken(call, (kind | changes)["name"], kind)
    call.world.volume_types.update(
        kind, {name: value for name, value in changes.items() if value is not None}
    )
    return Reply(200, {"volume_type": _view(call, kind)})


@route(Api.VOLUME, "DELETE", "/types/*")
def delete(call: ApiCall, type_id: str) -> Reply:
    kind = _to_change(call, type_id)
    _refuse_in_use(call, kind)
    if kind["name"] == DEFAULT:
        raise Rejection(400, "The default volume type cannot be deleted.")
    call.world.volume_types.remove(kind)
    return Reply(202)


@route(Api.VOLUME, "GET", "/types/*/extra_specs")
def specs(call: ApiCall, type_id: str) -> Reply:
    return Reply(200, {"extra_specs": _view(call, _by_id(call, type_id))["extra_specs"]})


@route(Api.VOLUME, "POST", "/types/*/extra_specs")
def set_specs(call: ApiCall, type_id: str) -> Reply:
    sent, kind = call.read("extra_specs", _specs), _to_change(call, type_id)
    _refuse_in_use(call, kind)
    kind["specs"].update(sent)
    return Reply(200, {"extra_specs": sent})


@route(Api.VOLUME, "DELETE", "/types/*/extra_specs/*")
def delete_spec(call: ApiCall, type_id: str, key: str) -> Reply:
    kind = _to_change(call, type_id)
    _refuse_in_use(call, kind)
    if kind["specs"].pop(key, None) is None:
        raise Rejection(404, f"Volume Type {type_id} has no extra specs with key {key}.")
    return Reply(202)


@route(Api.VOLUME, "GET", "/types/*/os-volume-type-access")
def access(call: ApiCall, type_id: str) -> Reply:
    kind = _to_change(call, type_id)
    if kind["is_public"]:
        raise Rejection(404, "Access list not available for public volume types.")
    entries = [{"volume_type_id": type_id, "project_id": project} for project in kind["access"]]
    return Reply(200, {"volume_type_access": entries})


@route(Api.VOLUME, "POST", "/types/*/action")
def change_access(call: ApiCall, type_id: str) -> Reply:
    kind, adding = _to_change(call, type_id), "addProjectAccess" in call.checked(checks.mapping(), call.body)
    key = "addProjectAccess" if adding else "removeProjectAccess"
    project = call.fields(key, {"project": checks.string}, ("project",))["project"]
    if kind["is_public"]:
        raise Rejection(400, "A public volume type has no access list.")
    if adding == (project in kind["access"]):
        raise Rejection(409 if adding else 404, f"Access to {type_id} for {project} is already as asked.")
    (kind["access"].append if adding else kind["access"].remove)(project)
    return Reply(202)
