"""Flavors, with their extra specs and access lists."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.collection import SimulatedCollection, serves
from hearth.sandbox.openstack.core.paging import PAGING, by_id

_PUBLIC, _EPHEMERAL = "os-flavor-access:is_public", "OS-FLV-EXT-DATA:ephemeral"
_MANAGE = "os_compute_api:os-flavor-manage"
_specs = checks.mapping(
    checks.text(pattern=r"[a-zA-Z0-9_:. -]+"),
    lambda value: str(value) if type(value) in (int, float) else checks.string(value),
)


def get_flavor(call: ApiCall, flavor_id: str) -> Json:
    """The flavor that a server asks for."""
    flavor = call.world.flavors.get(flavor_id)
    if flavor is None or not FLAVORS.visible(call, flavor):
        raise Rejection(400, f"Flavor {flavor_id} could not be found.")
    return flavor


def embedded(flavor: Json) -> Json:
    """The copy that a server keeps."""
    sizes = {name: flavor[name] for name in ("id", "vcpus", "ram", "disk", "swap")}
    named = {"original_name": flavor["name"], "extra_specs": dict(flavor["extra_specs"])}
    return sizes | named | {"ephemeral": flavor[_EPHEMERAL]}


class Flavors(SimulatedCollection):
    api, statuses, detail = Api.COMPUTE, {"delete": 202}, True
    path, singular, plural = "/flavors", "flavor", "flavors"
    label, stored_in = "Flavor", "flavors"
    verbs, order = dict.fromkeys(("list", "show", "create", "delete"), 0), staticmethod(by_id)
    admin_rules = {"create": f"{_MANAGE}:create", "update": _MANAGE, "delete": _MANAGE}
    fields = {
        "name": Field(checks.text(shortest=1), REQUIRED),
        "id": Field(checks.optional(lambda value: checks.text(pattern=r"[a-zA-Z0-9. _-]+")(str(value)))),
        "ram": Field(checks.integer(1), REQUIRED),
        "vcpus": Field(checks.integer(1), REQUIRED),
        "disk": Field(checks.integer(), REQUIRED),
        "swap": Field(checks.integer(), 0),
        _EPHEMERAL: Field(checks.integer(), 0),
        _PUBLIC: Field(checks.boolean, True),
        "rxtx_factor": Field(lambda value: float(str(value)), 1.0),
        "description": Field(checks.optional(checks.text(65535)), None, since=55),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return bool(call.user.admin or row[_PUBLIC] or call.user.project_id in row["_access"])

    def view(self, call: ApiCall, row: Json) -> Json:
        since = {"description": 55, "extra_specs": 61, "_access": 1000}
        shown = {name: value for name, value in row.items() if call.minor >= since.get(name, 0)}
        return shown | self.summary(call, row) | {"swap": row["swap"] or (0 if call.minor >= 75 else "")}

    def select(self, call: ApiCall, *parent_id: str) -> list[Json]:
        if call.minor >= 75 and (unknown := sorted(call.query.keys() - PAGING - {"is_public"})):
            raise Rejection(400, f"Additional properties are not allowed ({unknown[0]!r} was unexpected)")
        rows = [flavor for flavor in call.world.flavors.rows.values() if self.visible(call, flavor)]
        if call.user.admin and (call.param("is_public") or "").lower() != "none":
            wanted = call.param("is_public") is None or call.flag("is_public")
            rows = [f for f in rows if wanted == (f[_PUBLIC] or call.user.project_id in f["_access"])]
        return rows

    def admit(self, call: ApiCall, sent: Json) -> None:
        if call.world.flavors.get(sent.get("id")) or call.world.flavors.count("name", sent["name"]):
            raise Rejection(409, f"Flavor with name {sent['name']} or ID {sent.get('id')} already exists.")

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        row = self.defaults() | sent | {"id": sent.get("id") or call.world.new_id()}
        return row | {"extra_specs": {}, "_access": [], "OS-FLV-DISABLED:disabled": False}

    @serves("GET", "/*/os-extra_specs")
    def specs(self, call: ApiCall, flavor_id: str) -> Reply:
        return Reply(200, {"extra_specs": self.get(call, flavor_id)["extra_specs"]})

    @serves("POST", "/*/os-extra_specs")
    def set_specs(self, call: ApiCall, flavor_id: str) -> Reply:
        sent = call.read("extra_specs", _specs)
        self.get_to("update", call, flavor_id)["extra_specs"].update(sent)
        return Reply(200, {"extra_specs": sent})

    @serves("DELETE", "/*/os-extra_specs/*")
    def delete_spec(self, call: ApiCall, flavor_id: str, key: str) -> Reply:
        if self.get_to("update", call, flavor_id)["extra_specs"].pop(key, None) is None:
            raise Rejection(404, f"Flavor {flavor_id} has no extra specs with key {key}.")
        return Reply(200)

    @serves("GET", "/*/os-flavor-access")
    def access(self, call: ApiCall, flavor_id: str) -> Reply:
        flavor = self.get_to("update", call, flavor_id)
        if flavor[_PUBLIC]:
            raise Rejection(404, "Access list not available for public flavors.")
        entries = [{"flavor_id": flavor_id, "tenant_id": project} for project in flavor["_access"]]
        return Reply(200, {"flavor_access": entries})

    @serves("POST", "/*/action")
    def change_access(self, call: ApiCall, flavor_id: str) -> Reply:
        flavor = self.get_to("update", call, flavor_id)
        adding = "addTenantAccess" in call.checked(checks.mapping(), call.body)
        key = "addTenantAccess" if adding else "removeTenantAccess"
        project = call.fields(key, {"tenant": checks.string}, ("tenant",))["tenant"]
        if adding and call.world.projects.get(project) is None:
            raise Rejection(400, f"Project ID {project} is not a valid project.")
        if adding and flavor[_PUBLIC]:
            raise Rejection(409, "Can not add access to a public flavor.")
        if adding == (project in flavor["_access"]):
            raise Rejection(
                409 if adding else 404, f"Access to {flavor_id} for {project} is already as asked."
            )
        (flavor["_access"].append if adding else flavor["_access"].remove)(project)
        return self.access(call, flavor_id)


FLAVORS = Flavors()
