"""What an admin keeps in Keystone: domains, projects, users, groups, roles and the catalog's entries.

The users that are made here cannot log in, and the entries are not in the catalog that comes with a token.
"""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, World, checks, public, route
from hearth.sandbox.openstack.core.collection import SimulatedCollection, serves
from hearth.sandbox.openstack.core.world import REGION

_TEXT = checks.optional(checks.text(65535))
_NAMED = {"name": Field(checks.text(64, 1), REQUIRED), "description": Field(_TEXT, "")}
_LONG_NAME = {"name": Field(checks.text(255, 1), REQUIRED)}
_ENABLED = {"enabled": Field(checks.boolean, True)}
_IN_DOMAIN = {"domain_id": Field(checks.string, "default", put=False)}
_KINDS: dict[str, "_Objects"] = {}


class _Objects(SimulatedCollection):
    api, update_method, not_found = Api.IDENTITY, "PATCH", "Could not find {label}: {id}."
    has_unique_names: ClassVar[bool] = True
    refers: ClassVar[dict[str, str]] = {"domain_id": "domain"}

    def __init_subclass__(cls) -> None:
        cls.label, cls.plural, cls.path = cls.singular, f"{cls.singular}s", f"/{cls.singular}s"
        cls.stored_in = vars(cls).get("stored_in", cls.plural)
        verbs = ("create", "update", "delete")
        cls.admin_rules = {verb: f"identity:{verb}_{cls.singular}" for verb in verbs}

    def __init__(self) -> None:
        super().__init__()
        _KINDS[self.singular] = self

    def rows(self, world: World) -> dict[str, Json]:
        return self.table(world).rows

    def get(self, call: ApiCall, *ids: str) -> Json:
        if ids[0] != call.user.project_id:
            call.require_admin(f"identity:get_{self.singular}")
        if (row := self.rows(call.world).get(ids[0])) is None:
            raise Rejection(404, self.not_found.format(label=self.label, id=ids[0]))
        return row

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return True

    def is_listed(self, call: ApiCall, row: Json) -> bool:
        return all(row.get(name) == call.param(name) for name in call.query)

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        call.require_admin(f"identity:list_{self.plural}")
        return _listing(
            self.plural, (row for row in self.rows(call.world).values() if self.is_listed(call, row))
        )

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        return {"id": call.world.hex_id()} | self.defaults() | sent

    def prepare(self, call: ApiCall, row: Json) -> None:
        self.change(call, row, row)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        for field, kind in self.refers.items():
            if changes.get(field):
                _KINDS[kind].get(call, changes[field])
        name, others = changes.get("name"), self.rows(call.world).values()
        alike = (each for each in others if each.get("domain_id") == row.get("domain_id"))
        if self.has_unique_names and any(each["name"] == name and each["id"] != row["id"] for each in alike):
            raise self.duplicate(str(name))

    def duplicate(self, name: str) -> Rejection:
        return Rejection(409, f"Conflict occurred attempting to store {self.label} - Duplicate entry {name}.")

    def remove(self, call: ApiCall, row: Json) -> None:
        """With all that names it, as Keystone does."""
        self.table(call.world).remove(row)
        for links in (call.world.assignments, call.world.memberships):
            for link in links.find(self.singular, row["id"]):
                links.remove(link)
        for rule in [each for each in call.world.inferences.rows.values() if row["id"] in each.values()]:
            call.world.inferences.remove(rule)
        for provider in call.world.identity_providers.find("domain_id", row["id"]):
            call.world.identity_providers.remove(provider)
        for kind in _KINDS.values():
            for field in (field for field, named in kind.refers.items() if named == self.singular):
                for inside in kind.table(call.world).find(field, row["id"]):
                    kind.remove(call, inside)


def _listing(key: str, rows: Iterable[Json]) -> Reply:
    return Reply(200, {key: list(map(public, rows)), "links": {"next": None}})


class _Domains(_Objects):
    singular, fields = "domain", _NAMED | _ENABLED

    def release(self, call: ApiCall, row: Json) -> None:
        if row["enabled"]:
            raise Rejection(403, "Cannot delete a domain that is enabled, please disable it first.")


class _Projects(_Objects):
    singular = "project"
    fields = {
        **_NAMED,
        **_ENABLED,
        **_IN_DOMAIN,
        "parent_id": Field(checks.string, put=False),
        "tags": Field(checks.list_of(checks.text(255, 1, "[^,/]*"), 80, unique=True), []),
    }

    def prepare(self, call: ApiCall, row: Json) -> None:
        super().prepare(call, row)
        if "parent_id" in row and self.get(call, row["parent_id"])["domain_id"] != row["domain_id"]:
            raise Rejection(400, "Cannot create project, since its parent is in another domain.")
        row.update(parent_id=row.get("parent_id", row["domain_id"]), is_domain=False)

    def release(self, call: ApiCall, row: Json) -> None:
        if call.world.projects.count("parent_id", row["id"]):
            raise Rejection(403, f"Cannot delete the project {row['id']} since it is not a leaf.")


class _Users(_Objects):
    singular, stored_in = "user", "made_users"
    fields = {
        **_NAMED,
        **_LONG_NAME,
        **_ENABLED,
        **_IN_DOMAIN,
        **dict.fromkeys(("email", "password", "default_project_id"), Field(_TEXT)),
    }

    def rows(self, world: World) -> dict[str, Json]:
        accounts = ({"id": u.id, "name": u.name, "domain_id": "default"} for u in world.users.values())
        return {each["id"]: each for each in accounts} | world.made_users.rows

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        super().change(call, row, changes)
        if "password" in changes:
            changes["_password"] = changes.pop("password")

    @serves("GET", "/*/groups")
    def groups(self, call: ApiCall, user_id: str) -> Reply:
        links = call.world.memberships.find("user", self.get(call, user_id)["id"])
        return _listing("groups", (call.world.groups.rows[link["group"]] for link in links))


class _Groups(_Objects):
    singular, fields = "group", _NAMED | _IN_DOMAIN

    @serves("GET", "/*/users")
    def members(self, call: ApiCall, group_id: str) -> Reply:
        links = call.world.memberships.find("group", self.get(call, group_id)["id"])
        return _listing("users", (_KINDS["user"].get(call, link["user"]) for link in links))


class _Roles(_Objects):
    singular = "role"
    fields = _LONG_NAME | {
        "description": Field(checks.optional(checks.string), None),
        "domain_id": Field(checks.optional(checks.string), None, put=False),
    }

    def is_listed(self, call: ApiCall, row: Json) -> bool:
        return row["domain_id"] == call.param("domain_id") and super().is_listed(call, row)


class _Regions(_Objects):
    singular, has_unique_names, refers = "region", False, {"parent_region_id": "region"}
    fields = _ENABLED | {
        "id": Field(checks.string, put=False),
        "description": Field(checks.string, ""),
        "parent_region_id": Field(_TEXT, None),
    }

    def admit(self, call: ApiCall, sent: Json) -> None:
        if call.world.regions.get(sent.get("id")):
            raise self.duplicate(sent["id"])

    def release(self, call: ApiCall, row: Json) -> None:
        if call.world.endpoints.count("region_id", row["id"]):
            raise Rejection(403, f"Unable to delete region {row['id']} because it has associated endpoints.")


class _Services(_Objects):
    singular, has_unique_names = "service", False
    fields = _NAMED | _LONG_NAME | _ENABLED | {"type": Field(checks.text(255, 1), REQUIRED)}


class _Endpoints(_Objects):
    singular, has_unique_names, refers = "endpoint", False, {"service_id": "service", "region_id": "region"}
    fields = {
        **_ENABLED,
        **dict.fromkeys(("name", "description"), Field(_TEXT)),
        **dict.fromkeys(("service_id", "url"), Field(checks.string, REQUIRED)),
        "interface": Field(checks.one_of("public", "internal", "admin"), REQUIRED),
        "region_id": Field(_TEXT, None),
    }


def _link(table: str, kinds: tuple[str, ...], adding: bool, call: ApiCall, *ids: str) -> Reply:
    call.require_admin("identity:create_grant")
    ends = {kind: _KINDS[kind].get(call, each)["id"] for kind, each in zip(kinds, ids, strict=True)}
    links, link = getattr(call.world, table), {"id": " ".join(ids), **ends}
    if not adding and not links.get(link["id"]):
        raise Rejection(404, f"Could not find the assignment of {', '.join(ids)}.")
    (links.add if adding else links.remove)(link)
    return Reply(204)


def _roles_of(actor: str, call: ApiCall, project_id: str, actor_id: str) -> Reply:
    links = call.world.assignments.find(actor, _KINDS[actor].get(call, actor_id)["id"])
    given = (link["role"] for link in links if link.get("project") == project_id)
    return _listing("roles", map(call.world.roles.rows.__getitem__, given))


@route(Api.IDENTITY, "GET", "/role_assignments")
def _assignments(call: ApiCall) -> Reply:
    call.require_admin("identity:list_role_assignments")
    wanted = {name.split(".")[-2]: call.param(name) for name in call.query if name.endswith(".id")}
    shown = []
    for link in call.world.assignments.rows.values():
        if wanted.items() <= link.items():
            names = {kind: _KINDS[kind].get(call, link[kind])["name"] for kind in _KINDS if kind in link}
            ends = {kind: {"id": link[kind], "name": name} for kind, name in names.items()}
            scope = "project" if "project" in ends else "domain"
            shown.append({"scope": {scope: ends.pop(scope)}} | ends)
    return _listing("role_assignments", shown)


@route(Api.IDENTITY, "GET", "/role_inferences")
def _inferences(call: ApiCall) -> Reply:
    call.require_admin("identity:list_role_inference_rules")
    roles, rules = call.world.roles.rows, call.world.inferences.rows.values()
    shown = ({"prior_role": roles[each["prior"]], "implies": [roles[each["implied"]]]} for each in rules)
    return _listing("role_inferences", shown)


@route(Api.IDENTITY, "GET", "/OS-FEDERATION/identity_providers")
def _identity_providers(call: ApiCall) -> Reply:
    call.require_admin("identity:list_identity_providers")
    return _listing("identity_providers", call.world.identity_providers.rows.values())


def seed(world: World) -> None:
    world.domains.add({"id": "default", "name": "Default", "description": "", "enabled": True})
    world.regions.add({"id": REGION, "description": "", "parent_region_id": None})
    for number, name in enumerate(("reader", "member", "admin"), start=1):
        world.roles.add({"id": f"{number:032x}", "name": name, "description": None, "domain_id": None})


for _kind in (_Domains, _Projects, _Users, _Groups, _Roles, _Regions, _Services, _Endpoints):
    _kind()
for _actor in ("user", "group"):
    route(Api.IDENTITY, "GET", f"/projects/*/{_actor}s/*/roles")(partial(_roles_of, _actor))
_GRANTS = [(scope, actor, "role") for scope in ("project", "domain") for actor in ("user", "group")]
for _table, _ends in (("memberships", ("group", "user")), *(("assignments", each) for each in _GRANTS)):
    for _method in ("PUT", "DELETE"):
        _path = "".join(f"/{kind}s/*" for kind in _ends)
        route(Api.IDENTITY, _method, _path)(partial(_link, _table, _ends, _method == "PUT"))
