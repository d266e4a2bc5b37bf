"""Role assignments and memberships of groups. Each is known by its path in Keystone's API."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

from hearth.cloud.client import segment
from hearth.cloud.services.keystone import ASSIGNMENTS, GROUPS, USERS
from hearth.resources.api import (
    Api,
    Context,
    Difference,
    Fault,
    Holder,
    Json,
    NotFound,
    Props,
    list_of,
    mapping,
    string,
    unordered,
)
from hearth.resources.core.schema import known, known_entries
from hearth.resources.helpers.entries import Entries, lacking

GRANTS = "grant"
ROLES = list_of(
    "The roles to give, each in one project or one domain.",
    mapping(
        "",
        {
            "role": string("The role.", required=True, refers="role"),
            "project": string("The project in which it holds.", refers="project"),
            "domain": string("The domain in which it holds.", refers="domain"),
        },
    ),
    update=True,
    spelling=unordered,
)


def check_roles(props: Props) -> Iterator[Fault]:
    for index, entry in known_entries(props, "roles"):
        if known(entry, "project") and known(entry, "domain"):
            yield Fault("A role is given in a project or in a domain, not in both.", ("roles", index))
        elif not entry.keys() & {"project", "domain"}:
            yield Fault("A role needs a project or a domain to be given in.", ("roles", index))


def grant_paths(actor: str, actor_id: str, props: Props) -> list[str]:
    """`actor` is `user` or `group`."""
    scoped = (("project" if "project" in each else "domain", each) for each in props.get("roles", ()))
    return [_path(scope, each[scope], actor, actor_id, each["role"]) for scope, each in scoped]


def _path(scope: str, scope_id: str, actor: str, actor_id: str, role: str) -> str:
    return f"/{scope}s/{segment(scope_id)}/{actor}s/{segment(actor_id)}/roles/{segment(role)}"


def _ids_in(path: str) -> list[str]:
    return [unquote(each) for each in path.split("/")[2::2]]


class _Paths(Entries):
    async def write(self, changes: Json, present: Json) -> None:
        """What is given comes first, so that nobody is locked out meanwhile."""
        keystone = self.ctx.cloud.service(Api.IDENTITY)
        for path in sorted(path for path in changes if changes[path]):
            await keystone.put(path)
        for path in sorted(path for path in changes if not changes[path]):
            with suppress(NotFound):
                await keystone.delete(path)

    def adopt(self) -> None:
        """Without a ledger, nothing tells who gave a role that joins only other people's objects."""
        ctx, wanted = self.ctx, self.wanted()
        own = (path for path in wanted if any(each == ctx.id or ctx.owns(each) for each in _ids_in(path)))
        self.take_over(dict.fromkeys(wanted if ctx.adopted else own))


class Grants(_Paths):
    def __init__(self, ctx: Context, actor: str, actor_id: str) -> None:
        super().__init__(ctx, GRANTS, actor_id)
        self._actor = actor

    def wanted(self) -> Json:
        return dict.fromkeys(grant_paths(self._actor, self.place, self.ctx.props), True)

    async def present(self) -> Json:
        present = {}
        for actor_id in sorted({_ids_in(path)[1] for path in (*self.wanted(), *self.notes)}):
            for each in await ASSIGNMENTS.list(self.ctx.cloud, {f"{self._actor}.id": actor_id}):
                for scope in {"project", "domain"} & each["scope"].keys() if len(each["scope"]) == 1 else ():
                    scope_id = each["scope"][scope]["id"]
                    present[_path(scope, scope_id, self._actor, actor_id, each["role"]["id"])] = True
        return present

    def differences(self, present: Json) -> Sequence[Difference]:
        props = self.ctx.props
        return lacking("roles", props.get("roles", []), grant_paths(self._actor, self.place, props), present)

    def sharers(self, key: str) -> Iterable[Context]:
        actor = self.ctx.sibling(_ids_in(key)[1])
        return [*super().sharers(key), *([actor] if actor and actor.id != self.ctx.id else [])]


class Memberships(_Paths):
    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx, "membership", ctx.id)

    def wanted(self) -> Json:
        return dict.fromkeys(map(self._path, self.ctx.props.get("groups", ())), True)

    async def present(self) -> Json:
        groups = await self.ctx.cloud.service(Api.IDENTITY).list(USERS.at(self.place, "groups"), "groups")
        return {self._path(group["id"]): True for group in groups}

    def differences(self, present: Json) -> Sequence[Difference]:
        groups = self.ctx.props.get("groups", [])
        return lacking("groups", groups, map(self._path, groups), present)

    def _path(self, group: str) -> str:
        return GROUPS.at(group, "users", segment(self.place))


async def assignments(ctx: Context, field: str) -> list[Holder]:
    """Those that name the object in this field, and whose user or group is not to go with the Stack."""
    holders = []
    for each in await ASSIGNMENTS.list(ctx.cloud, {field: ctx.id, "include_names": "true"}):
        actor = "user" if "user" in each else "group"
        scope = next((name for name in ("project", "domain") if name in each["scope"]), "system")
        who, role, where = each[actor], each["role"], each["scope"][scope]
        if not ctx.owns(who["id"]):
            path = _path(scope, where.get("id", "all"), actor, who["id"], role["id"])
            label = f"{role.get('name', role['id'])} for {actor} {who.get('name', who['id'])}"
            givers = (
                Holder("resource", other.id) for other in ctx.contenders(f"{GRANTS}:{path}") if other.id
            )
            holders.append(Holder("role assignment", path, label, next(givers, None)))
    return holders
