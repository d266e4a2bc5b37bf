"""The flavors and availability zones that load balancers can ask for, and the profiles behind them."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from hearth.cloud.services import octavia
from hearth.resources.api import (
    Attribute,
    Collection,
    Context,
    Fault,
    Holder,
    Json,
    Props,
    RestType,
    boolean,
    string,
)
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.refusals import as_holders
from hearth.resources.helpers.unique_names import UniquelyNamed

_NAME = string("Its name. By default a generated one.", update=True)
_OFFERED = {
    "description": string("Free text about it.", default="", update=True),
    "enabled": boolean("Whether new load balancers can have it.", default=True, update=True),
}
_PROFILE = {"name": _NAME, "provider_name": string("The provider that it is for.", update=True)}
_DATA = string("The provider's settings, as JSON.", required=True, update=True, format="json_string")


class _Offering(RestType):
    needs_admin = deletes_at_once = True
    named_in: ClassVar[tuple[Collection, str]]
    """The objects that can name it, and their field."""

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        users, field = self.named_in
        return as_holders(
            users.one, (each for each in await users.list(ctx.cloud) if each.get(field) == ctx.id)
        )


class _Profile(_Offering, KeyedType):
    key = ("name",)

    def check(self, props: Props) -> Iterable[Fault]:
        if not props.get("provider_name"):
            yield Fault("Octavia takes no profile without the property provider_name.")

    async def matching(self, ctx: Context, key: Json) -> Sequence[Json]:
        listed = await self.objects(ctx).list_if_offered(ctx.cloud)
        return [found for found in listed if found["name"] == key["name"]]


class Flavor(UniquelyNamed, _Offering):
    name = "OS::Octavia::Flavor"
    summary = "A kind of load balancer. Making one needs an admin."
    collection = octavia.LOAD_BALANCER_FLAVORS
    kind = "load_balancer_flavor"
    needs = [octavia.FLAVORS_FEATURE]
    properties = {
        "name": _NAME,
        **_OFFERED,
        "flavor_profile": string("Its profile.", required=True, refers="flavor_profile"),
    }
    attributes = {"flavor_profile_id": Attribute("The id of its profile.")}
    named_in = octavia.LOAD_BALANCERS, "flavor_id"


class FlavorProfile(_Profile):
    name = "OS::Octavia::FlavorProfile"
    summary = "The settings behind a flavor. Making one needs an admin."
    collection = octavia.FLAVOR_PROFILES
    kind = "flavor_profile"
    needs = [octavia.FLAVORS_FEATURE]
    properties = _PROFILE | {"flavor_data": _DATA}
    named_in = octavia.LOAD_BALANCER_FLAVORS, "flavor_profile_id"


class AvailabilityZone(_Offering):
    name = "OS::Octavia::AvailabilityZone"
    summary = "A place for load balancers. Making one needs an admin."
    collection = octavia.ZONES
    needs = [octavia.ZONES_FEATURE]
    properties = {
        "name": string("Its name, which is also its id. By default a generated one."),
        **_OFFERED,
        "availability_zone_profile": string("Its profile.", required=True, refers="zone_profile"),
    }
    attributes = {"availability_zone_profile_id": Attribute("The id of its profile.")}
    named_in = octavia.LOAD_BALANCERS, "availability_zone"

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"balancer_zone:{props['name']}"] if props.get("name") else []

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        name = "" if ctx.id else ctx.props.get("name")
        return (
            [Holder("availability zone", name)] if name and await octavia.ZONES.get(ctx.cloud, name) else []
        )


class AvailabilityZoneProfile(_Profile):
    name = "OS::Octavia::AvailabilityZoneProfile"
    summary = "The settings behind an availability zone. Making one needs an admin."
    collection = octavia.ZONE_PROFILES
    kind = "zone_profile"
    needs = [octavia.ZONES_FEATURE]
    properties = _PROFILE | {"availability_zone_data": _DATA}
    named_in = octavia.ZONES, "availability_zone_profile_id"
