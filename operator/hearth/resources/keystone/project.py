"""OS::Keystone::Project. Keystone would delete it from under all that it owns."""

from dataclasses import replace

from hearth.cloud.errors import Unavailable
from hearth.cloud.services.keystone import PROJECTS
from hearth.cloud.services.neutron import SECURITY_GROUPS
from hearth.resources.api import Attribute, Blocked, Context, InUse, Props, Reason, list_of, string, unordered
from hearth.resources.keystone.base import BLANK_DESCRIPTION, DOMAIN, ENABLED, NAME, NamedType, naming
from hearth.resources.keystone.grants import assignments
from hearth.resources.keystone.possessions import other_regions, possessions


class Project(NamedType):
    name = "OS::Keystone::Project"
    summary = "A project, which owns servers, networks and the like."
    collection = PROJECTS
    kind = "project"
    properties = {
        "name": NAME,
        "domain": DOMAIN,
        "description": BLANK_DESCRIPTION,
        "enabled": ENABLED,
        "parent": string("The project that it lies below, if any.", refers="project"),
        "tags": list_of("Its tags.", default=[], update=True, spelling=unordered),
    }
    attributes = {
        "name": Attribute("Its name."),
        "parent_id": Attribute("The id of the project or the domain above it."),
        "domain_id": Attribute("The id of its domain."),
        "enabled": Attribute("Whether it can be used."),
        "is_domain": Attribute("Whether it acts as a domain."),
    }

    def holds_data(self, props: Props) -> bool:
        """No admin is shown its secrets and containers."""
        return True

    def wanted(self, props: Props) -> Props:
        return super().wanted(props) | {"tags": list(dict.fromkeys(map(str, props.get("tags", ()))))}

    async def delete(self, ctx: Context) -> None:
        if await self.read(ctx) is None:
            return
        holders = await naming(ctx, PROJECTS, "parent_id") + await assignments(ctx, "scope.project.id")
        defaults = []
        for region in ("", *await other_regions(ctx.cloud)):
            try:
                cloud = await ctx.in_region(region) if region else ctx.cloud
                held, groups = await possessions(ctx, cloud)
            except Unavailable as error:
                if not region:
                    raise
                message = f"In region {region}, where the project may own things: {error}"
                raise Blocked(Reason.SERVICE_UNAVAILABLE, message, final=False) from error
            holders += [replace(each, type=f"{region} {each.type}".lstrip()) for each in held]
            defaults += [(cloud, each["id"]) for each in groups]
        if holders:
            raise InUse(holders)
        for cloud, default in defaults:  # Neutron makes it unasked, even for a listing
            await SECURITY_GROUPS.delete(cloud, default)
        await PROJECTS.delete(ctx.cloud, ctx.id)
