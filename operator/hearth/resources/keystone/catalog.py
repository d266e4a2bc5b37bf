"""What a cloud's catalog is made of: regions, services and their endpoints."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import quote

from hearth.cloud.services.keystone import ENDPOINTS, REGIONS, SERVICES
from hearth.resources.api import Context, Holder, Props, string
from hearth.resources.keystone.base import DESCRIPTION, ENABLED, NAME, KeystoneType, naming


class Region(KeystoneType):
    name = "OS::Keystone::Region"
    summary = "A region in the catalog."
    collection = REGIONS
    kind = "region"
    properties = {
        "id": string("Its id, which serves as its name. By default a random one."),
        "parent_region": string("The region that it lies in.", update=True, refers="region"),
        "description": DESCRIPTION,
        "enabled": ENABLED,
    }
    cleared = {"description": "", "parent_region": None}

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"region:{props['id']}"] if props.get("id") else []

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        """Heat stores an id as it would stand in a URL."""
        return (name == "id" and actual == quote(wanted)) or super().matches(name, actual, wanted)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        wanted = "" if ctx.id else ctx.props.get("id")
        return [Holder("region", wanted)] if wanted and await REGIONS.get(ctx.cloud, wanted) else []

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        return await naming(ctx, REGIONS, "parent_region_id") + await naming(ctx, ENDPOINTS, "region_id")


class Service(KeystoneType):
    name = "OS::Keystone::Service"
    summary = "A service in the catalog."
    collection = SERVICES
    kind = "service"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "type": string("Its type, such as `compute`.", required=True, update=True),
        "enabled": ENABLED,
    }

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        return await naming(ctx, ENDPOINTS, "service_id")


class Endpoint(KeystoneType):
    name = "OS::Keystone::Endpoint"
    summary = "An address of a service in the catalog."
    collection = ENDPOINTS
    properties = {
        "name": NAME,
        "region": string("The region that it serves.", update=True, refers="region"),
        "service": string("The service.", required=True, update=True, refers="service"),
        "interface": string(
            "Whom it is meant for.", required=True, update=True, allowed=("public", "internal", "admin")
        ),
        "url": string("The address.", required=True, update=True),
        "enabled": ENABLED,
    }
    cleared = {"region": None}
