"""OS::Keystone::Role. Keystone would take it from all who have it."""

from collections.abc import Sequence

from hearth.cloud.services.keystone import INFERENCES, ROLES
from hearth.resources.api import Context, Holder, string
from hearth.resources.keystone.base import NAME, NamedType
from hearth.resources.keystone.grants import assignments


class Role(NamedType):
    name = "OS::Keystone::Role"
    summary = "A role that users and groups can be given."
    collection = ROLES
    kind = "role"
    name_limit = 255
    properties = {"name": NAME, "domain": string("The one domain that has it, if any.", refers="domain")}

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        holders = await assignments(ctx, "role.id")
        for rule in await INFERENCES.list(ctx.cloud):
            prior = rule["prior_role"]
            for implied in (each for each in rule["implies"] if ctx.id in (prior["id"], each["id"])):
                path, label = (f"{prior[key]} implies {implied[key]}" for key in ("id", "name"))
                holders.append(Holder("implied role", path, label))
        return holders
