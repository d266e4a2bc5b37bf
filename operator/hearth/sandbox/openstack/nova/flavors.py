"""Flavors, with their extra specs and access lists."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.paging import PAGING, by_id, listing
from hearth.sandbox.openstack.core.rejections import Rejection

_PUBLIC, _EPHEMERAL = "os-flavor-access:is_public", "OS-FLV-EXT-DATA:ephemeral"
_description = checks.optional(checks.text(65535))
_FIELDS = {
    "name": checks.text(shortest=1),
    "id": checks.optional(lambda value: checks.text(pattern=r"[a-zA-Z0-9. _-]+")(str(value))),
    "ram": checks.integer(1),
    "vcpus": checks.integer(1),
    "disk": checks.integer(),
    "swap": checks.integer(),
    "rxtx_factor": lambda value: float(str(value)),
    "description": _description,
    _EPHEMERAL: checks.integer(),
    _PUBLIC: checks.boolean,
}
_specs = checks.mapping(
    checks.text(pattern=r"[a-zA-Z0-9_:. -]+"),
    lambda value: str(value) if type(value) in (int, float) else checks.string(value),
)


def _visible(call: ApiCall, flavor: Json) -> bool:
    return bool(call.user.admin or flavor[_PUBLIC] or call.user.project_id in flavor["_access"])


def get_flavor(call: ApiCall, flavor_id: str, status: int = 404) -> Json:
    flavor = call.world.flavors.get(flavor_id)
    if flavor is None or not _visible(call, flavor):
        raise Rejection(status, f"Flavor {flavor_id} could not be found.")
    return flavor


def embedded(flavor: Json) -> Json:
    """The copy that a server keeps."""
    sizes = {name: flavor[name] for name in ("id", "vcpus", "ram", "disk", "swap")}
    named = {"original_name": flavor["name"], "extra_specs": dict(flavor["extra_specs"])}
    return sizes | named | {"ephemeral": flavor[_EPHEMERAL]}


def _to_change(call: ApiCall, flavor_id: str) -> Json:
    call.require_admin("os_compute_api:os-flavor-manage")
    return get_flavor(call, flavor_id)


def _summary(call: ApiCall, flavor: Json) -> Json:
    return {"id": flavor["id"], "name": flavor["name"], "links": call.links(f"/flavors/{flavor['id']}")}


def _view(call: ApiCall, flavor: Json) -> Json:
    since = {"description": 55, "extra_specs": 61, "_access": 1000}
    shown = {name: value for name, value in flavor.items() if call.minor >= since.get(name, 0)}
    return shown | _summary(call, flavor) | {"swap": flavor["swap"] or (0 if call.minor >= 75 else "")}


@route(Api.COMPUTE, "GET", "/flavors")
@route(Api.COMPUTE, "GET", "/flavors/detail")
def index(call: ApiCall) -> Reply:
    if call.minor >= 75 and (unknown := sorted(call.query.keys() - PAGING - {"is_public"})):
        raise Rejection(400, f"Additional properties are not allowed ({unknown[0]!r} was unexpected)")
    rows = [flavor for flavor in call.world.flavors.rows.values() if _visible(call, flavor)]
    if call.user.admin and (call.param("is_public") or "").lower() != "none":
        wanted = call.param("is_public") is None or call.flag("is_public")
        rows = [f for f in rows if wanted == (f[_PUBLIC] or call.user.project_id in f["_access"])]
    return listing(
        call, "flavors", call.world.flavors, rows, _view if "detail" in call.path else _summary, by_id
    )


@route(Api.COMPUTE, "GET", "/flavors/*")
def show(call: ApiCall, flavor_id: str) -> Reply:
    return Reply(200, {"flavor": _view(call, get_flavor(call, flavor_id))})


@route(Api.COMPUTE, "POST", "/flavors")
def create(call: ApiCall) -> Reply:
    flavors = call.world.flavors
    sent = call.fields("flavor", _FIELDS, ("name", "ram", "vcpus", "disk"), since={"description": 55})
    call.require_admin("os_compute_api:os-flavor-manage:create")
    if flavors.get(sent.get("id")) or flavors.count("name", sent["name"]):
        raise Rejection(409, f"Flavor with name {sent['name']} or ID {sent.get('id')} already exists.")
    flavor: Json = {"swap": 0, _EPHEMERAL: 0, _PUBLIC: True, "rxtx_factor": 1.0, "description": None, **sent}
    flavor |= {"id": sent.get("id") or call.world.new_id(), "extra_specs": {}, "_access": []}
    return Reply(200, {"flavor": _view(call, flavors.add(flavor | {"OS-FLV-DISABLED:disabled": False}))})


@route(Api.COMPUTE, "PUT", "/flavors/*")
def update(call: ApiCall, flavor_id: str) -> Reply:
    call.require_version(55)
    flavor = _to_change(call, flavor_id)
    call.world.flavors.update(flavor, call.fields("flavor", {"description": _description}, ("description",)))
    return Reply(200, {"flavor": _view(call, flavor)})


@route(Api.COMPUTE, "DELETE", "/flavors/*")
def delete(call: ApiCall, flavor_id: str) -> Reply:
    call.world.flavors.remove(_to_change(call, flavor_id))
    return Reply(202)


@route(Api.COMPUTE, "GET", "/flavors/*/os-extra_specs")
def specs(call: ApiCall, flavor_id: str) -> Reply:
    return Reply(200, {"extra_specs": get_flavor(call, flavor_id)["extra_specs"]})


@route(Api.COMPUTE, "POST", "/flavors/*/os-extra_specs")
def set_specs(call: ApiCall, flavor_id: str) -> Reply:
    sent = call.read("extra_specs", _specs)
    _to_change(call, flavor_id)["extra_specs"].update(sent)
    return Reply(200, {"extra_specs": sent})


@route(Api.COMPUTE, "DELETE", "/flavors/*/os-extra_specs/*")
def delete_spec(call: ApiCall, flavor_id: str, key: str) -> Reply:
    if _to_change(call, flavor_id)["extra_specs"].pop(key, None) is None:
        raise Rejection(404, f"Flavor {flavor_id} has no extra specs with key {key}.")
    return Reply(200)


@route(Api.COMPUTE, "GET", "/flavors/*/os-flavor-access")
def access(call: ApiCall, flavor_id: str) -> Reply:
    flavor = _to_change(call, flavor_id)
    if flavor[_PUBLIC]:
        raise Rejection(404, "Access list not available for public flavors.")
    entries = [{"flavor_id": flavor_id, "tenant_id": project} for project in flavor["_access"]]
    return Reply(200, {"flavor_access": entries})


@route(Api.COMPUTE, "POST", "/flavors/*/action")
def change_access(call: ApiCall, flavor_id: str) -> Reply:
    flavor, adding = (
        _to_change(call, flavor_id),
        "addTenantAccess" in call.checked(checks.mapping(), call.body),
    )
    key = "addTenantAccess" if adding else "removeTenantAccess"
    project = call.fields(key, {"tenant": checks.string}, ("tenant",))["tenant"]
    if adding and call.world.projects.get(project) is None:
        raise Rejection(400, f"Project ID {project} is not a valid project.")
    if adding and flavor[_PUBLIC]:
        raise Rejection(409, "Can not add access to a public flavor.")
    if adding == (project in flavor["_access"]):
        raise Rejection(409 if adding else 404, f"Access to {flavor_id} for {project} is already as asked.")
    (flavor["_access"].append if adding else flavor["_access"].remove)(project)
    return access(call, flavor_id)
