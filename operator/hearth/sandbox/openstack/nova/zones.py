"""Availability zones, and Nova's rule that a volume is attached only within its own."""

from hearth.cloud.wire import Api, Json, Reply, version_order
from hearth.sandbox.openstack.core import ApiCall, Rejection, World, route

_FOLLOWS_VOLUMES_SINCE = version_order("2.87")


def zone_of(world: World, server: Json) -> str:
    return str(server["zone"] or world.faults.zones[0])


def choose(world: World, asked: str | None, volumes: list[Json]) -> str | None:
    """The zone that a new server is held to, if any."""
    faults = world.faults
    if asked and asked not in faults.zones:
        raise Rejection(400, "The requested availability zone is not available")
    zone, theirs = asked or faults.schedule_zone, [volume["availability_zone"] for volume in volumes]
    if faults.cross_az_attach or not volumes:
        return zone
    if version_order(faults.newest.get(Api.COMPUTE, "2.999")) < _FOLLOWS_VOLUMES_SINCE:
        for volume in volumes:
            require_same(world, zone, volume)
    if len(set(theirs)) > 1:
        raise Rejection(400, f"Volumes are in different availability zones: {','.join(theirs)}")
    if zone not in (None, theirs[0]):
        places = f"Server is in: {zone}. Volumes are in: {theirs[0]}"
        raise Rejection(400, f"Server and volumes are not in the same availability zone. {places}")
    return zone or (None if theirs[0] == faults.zones[0] else theirs[0])


def require_same(world: World, zone: str | None, volume: Json) -> None:
    if not world.faults.cross_az_attach and zone != volume["availability_zone"]:
        places = f"Instance is in {zone}. Volume is in {volume['availability_zone']}"
        raise Rejection(400, f"Invalid volume: the two are not in the same availability_zone. {places}")


@route(Api.COMPUTE, "GET", "/os-availability-zone")
def index(call: ApiCall) -> Reply:
    zones = [{"zoneName": name, "zoneState": {"available": True}} for name in call.world.faults.zones]
    return Reply(200, {"availabilityZoneInfo": zones})
