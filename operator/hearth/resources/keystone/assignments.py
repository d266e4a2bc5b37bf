"""Roles for a user or a group that need not be the Stack's own."""

from collections.abc import Iterable
from typing import ClassVar

from hearth.resources.api import Api, Context, Fault, Feature, Json, Props, string
from hearth.resources.helpers.entries import EntriesType
from hearth.resources.keystone.grants import GRANTS, ROLES, Grants, check_roles, grant_paths


class _Assignment(EntriesType):
    needs = [Feature(Api.IDENTITY)]
    actor: ClassVar[str]

    def check(self, props: Props) -> Iterable[Fault]:
        return check_roles(props)

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"{GRANTS}:{path}" for path in grant_paths(self.actor, props[self.actor], props)]

    def entries(self, ctx: Context) -> Grants:
        return Grants(ctx, self.actor, ctx.props[self.actor])

    async def adopt(self, ctx: Context, found: Json) -> None:
        self.entries(ctx).adopt()


class UserRoleAssignment(_Assignment):
    name = "OS::Keystone::UserRoleAssignment"
    summary = "Gives roles to a user."
    actor = "user"
    properties = {"user": string("The user.", required=True, update=True, refers="user"), "roles": ROLES}


class GroupRoleAssignment(_Assignment):
    name = "OS::Keystone::GroupRoleAssignment"
    summary = "Gives roles to a group."
    actor = "group"
    properties = {"group": string("The group.", required=True, update=True, refers="group"), "roles": ROLES}
