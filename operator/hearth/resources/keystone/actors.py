"""OS::Keystone::User and OS::Keystone::Group. Their own roles and memberships go with them."""

from collections.abc import Iterable, Sequence
from typing import Any

from hearth.cloud.services.keystone import GROUPS, USERS
from hearth.resources.api import (
    Api,
    Attribute,
    Context,
    Difference,
    Fault,
    Holder,
    Json,
    NotFound,
    Props,
    list_of,
    string,
    unordered,
)
from hearth.resources.core.refusals import as_holders
from hearth.resources.keystone.base import BLANK_DESCRIPTION, DOMAIN, ENABLED, NAME, NamedType
from hearth.resources.keystone.grants import ROLES, Grants, Memberships, check_roles


class _Actor(NamedType):
    apart = ("roles", "groups")

    def check(self, props: Props) -> Iterable[Fault]:
        return check_roles(props)

    async def finish(self, ctx: Context, found: Json) -> None:
        for entries in self._entries(ctx).values():
            await entries.bring()

    async def update(self, ctx: Context, found: Json) -> None:
        await super().update(ctx, found)
        for name, entries in self._entries(ctx).items():
            if name in ctx.changed:
                await entries.bring()

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences = list(await self.read_back(ctx, found))
        for entries in self._entries(ctx).values():
            differences += entries.differences(await entries.present()) if entries.wanted() else ()
        return differences

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        return await super().differences(ctx, found)

    async def adopt(self, ctx: Context, found: Json) -> None:
        for entries in self._entries(ctx).values():
            entries.adopt()

    def _entries(self, ctx: Context) -> dict[str, Grants | Memberships]:
        return {"groups": Memberships(ctx), "roles": Grants(ctx, self.objects(ctx).one, ctx.id)}


class User(_Actor):
    name = "OS::Keystone::User"
    summary = "Someone who can log in."
    collection = USERS
    kind = "user"
    name_limit = 255
    properties = {
        "name": NAME,
        "domain": DOMAIN,
        "description": BLANK_DESCRIPTION,
        "enabled": ENABLED,
        "email": string("The user's mail address.", update=True),
        "password": string("The password. It stays if it leaves the template.", update=True, secret=True),
        "default_project": string("The project of a login that names none.", update=True, refers="project"),
        "groups": list_of("The groups to join.", string(refers="group"), update=True, spelling=unordered),
        "roles": ROLES,
    }
    attributes = {
        "name": Attribute("Its name."),
        "default_project_id": Attribute("The id of its default project.", follows=["default_project"]),
        "domain_id": Attribute("The id of its domain."),
        "enabled": Attribute("Whether it can log in."),
        "password_expires_at": Attribute("When its password runs out.", follows=["password"]),
    }
    cleared = {"email": None, "default_project": None}

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        return wanted if name == "password" else super().actual(found, name, wanted)


class Group(_Actor):
    name = "OS::Keystone::Group"
    summary = "A set of users who share roles."
    collection = GROUPS
    kind = "group"
    properties = {"name": NAME, "domain": DOMAIN, "description": BLANK_DESCRIPTION, "roles": ROLES}

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        try:
            members = await ctx.cloud.service(Api.IDENTITY).list(GROUPS.at(ctx.id, "users"), "users")
        except NotFound:
            return ()
        return as_holders("user", (each for each in members if not ctx.owns(each["id"])))
