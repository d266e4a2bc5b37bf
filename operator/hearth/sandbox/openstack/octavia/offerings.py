"""Flavors, availability zones and their profiles. They belong to no project, and change at once."""

from typing import ClassVar

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks, public
from hearth.sandbox.openstack.core.call import Handler
from hearth.sandbox.openstack.core.collection import SimulatedCollection
from hearth.sandbox.openstack.core.rejections import unknown_path
from hearth.sandbox.openstack.octavia.dialect import newest_minor

_TEXT = Field(checks.text(4096), REQUIRED)
_OFFERED = {"description": Field(checks.string, None), "enabled": Field(checks.boolean, True)}


class _Offerings(SimulatedCollection):
    api, not_found = Api.LOAD_BALANCER, "{label} {id} not found."
    admin_rules = dict.fromkeys(("create", "update", "delete"), "os_load-balancer_api:flavor:post")
    since: ClassVar[int]
    named_in: ClassVar[tuple[str, str]]
    """The table whose rows can name it, and their field."""

    def serve(self, method: str, suffix: str, handler: Handler) -> None:
        def gated(call: ApiCall, *ids: str) -> Reply:
            return handler(call, *ids) if newest_minor(call.world) >= self.since else unknown_path(self.api)

        super().serve(method, suffix, gated)

    def visible(self, call: ApiCall, row: Json) -> bool:
        return True

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        return {"id": call.world.new_id(), "_serial": call.world.serial()} | self.defaults() | sent

    def prepare(self, call: ApiCall, row: Json) -> None:
        self.change(call, {}, row)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if self.table(call.world).first("name", changes.get("name")) not in (None, row):
            raise Rejection(409, f"A {self.label} of {changes['name']} already exists.")

    def release(self, call: ApiCall, row: Json) -> None:
        table, field = self.named_in
        if getattr(call.world, table).count(field, row["id"]):
            raise Rejection(409, f"{self.label} {row['id']} is in use and cannot be modified.")


class _Profiles(_Offerings):
    def select(self, call: ApiCall, *parent_id: str) -> list[Json]:
        call.require_admin("os_load-balancer_api:flavor-profile:get_all")
        return super().select(call)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if row and changes.keys() - {"name"}:
            self.release(call, row)


class FlavorProfiles(_Profiles):
    path, singular, plural, since = "/lbaas/flavorprofiles", "flavorprofile", "flavorprofiles", 6
    label, stored_in, named_in = (
        "Flavor profile",
        "flavor_profiles",
        ("balancer_flavors", "flavor_profile_id"),
    )
    fields = dict.fromkeys(("name", "provider_name", "flavor_data"), _TEXT)


class ZoneProfiles(_Profiles):
    path, since = "/lbaas/availabilityzoneprofiles", 14
    singular, plural = "availability_zone_profile", "availability_zone_profiles"
    label, stored_in = "Availability Zone Profile", "zone_profiles"
    named_in = "balancer_zones", "availability_zone_profile_id"
    fields = dict.fromkeys(("name", "provider_name", "availability_zone_data"), _TEXT)


class Flavors(_Offerings):
    path, singular, plural, since = "/lbaas/flavors", "flavor", "flavors", 6
    label, stored_in, named_in = "Flavor", "balancer_flavors", ("load_balancers", "flavor_id")
    parent, parent_field = FlavorProfiles(), "flavor_profile_id"
    fields = _OFFERED | {"name": _TEXT, parent_field: Field(checks.uuid, REQUIRED, put=False)}


class Zones(_Offerings):
    path, singular, plural, since = "/lbaas/availabilityzones", "availability_zone", "availability_zones", 14
    label, stored_in, named_in = (
        "Availability Zone",
        "balancer_zones",
        ("load_balancers", "availability_zone"),
    )
    parent, parent_field = ZoneProfiles(), "availability_zone_profile_id"
    fields = _OFFERED | dict.fromkeys(("name", parent_field), Field(checks.string, REQUIRED, put=False))

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        return super().new_row(call, sent) | {"id": sent["name"]}

    def view(self, call: ApiCall, row: Json) -> Json:
        return {name: value for name, value in public(row).items() if name != "id"}


FLAVORS, ZONES = Flavors(), Zones()
