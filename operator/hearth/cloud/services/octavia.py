"""Octavia. Markers go in tags."""

from hearth.cloud.collections import Collection
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Feature

PROFILE = Profile(
    version="v2",
    version_in_url=r"v2\.0",
    oldest="2.5",  # the first with tags
    releases={"Queens or earlier": "2.0", "Rocky": "2.2", "Stein": "2.10", "Train": "2.13"},
    # The second shape is for the missing parent of a member or a rule.
    fault=lambda body: ("", str(body.get("faultstring") or body.get("description") or "")),
    unknown_fields=r"Unknown attributes? for argument \S+: (.*)",
    outline_of=lambda project: {"project_id": project},
    probe="/lbaas/loadbalancers",
    relies_on=(Api.NETWORK,),
)


def _objects(one: str, many: str = "") -> Collection:
    many = many or f"{one}s"
    return Collection(Api.LOAD_BALANCER, f"/lbaas/{many}", one, many, "tags")


LOAD_BALANCERS = _objects("loadbalancer")
LISTENERS = _objects("listener")
POOLS = _objects("pool")
HEALTH_MONITORS = _objects("healthmonitor")
L7_POLICIES = _objects("l7policy", "l7policies")
LOAD_BALANCER_FLAVORS = Collection(Api.LOAD_BALANCER, "/lbaas/flavors", "flavor", "flavors")
ZONES = Collection(Api.LOAD_BALANCER, "/lbaas/availabilityzones", "availability_zone", "availability_zones")
FLAVORS_FEATURE = Feature(Api.LOAD_BALANCER, "2.6")
