"""OS::Keystone::Domain. Keystone would delete all that is in it."""

from hearth.cloud.services.keystone import DOMAINS, GROUPS, IDENTITY_PROVIDERS, PROJECTS, ROLES, USERS
from hearth.resources.api import Context, InUse
from hearth.resources.keystone.base import DESCRIPTION, ENABLED, NAME, NamedType, naming
from hearth.resources.keystone.grants import assignments


class Domain(NamedType):
    name = "OS::Keystone::Domain"
    summary = "A space of names for projects, users and groups."
    collection = DOMAINS
    kind = "domain"
    properties = {"name": NAME, "description": DESCRIPTION, "enabled": ENABLED}

    async def delete(self, ctx: Context) -> None:
        if (found := await self.read(ctx)) is None:
            return
        holders = await assignments(ctx, "scope.domain.id")
        for inside in (PROJECTS, USERS, GROUPS, ROLES, IDENTITY_PROVIDERS):
            holders += await naming(ctx, inside, "domain_id")
        if holders:
            raise InUse(holders)
        if found["enabled"]:  # Keystone deletes only a disabled one
            await self.write(ctx, {"enabled": False})
        await DOMAINS.delete(ctx.cloud, ctx.id)
