import json
from contextlib import ExitStack, contextmanager

from tests.support.compute import unique


@contextmanager
def values(cloud):
    with ExitStack() as later:

        def offer(kind, profile_key, data):
            """One of Octavia's flavors or availability zones, after its profile."""
            path = f"/lbaas/{kind.replace('_', '')}"
            fields = {"name": unique(), "provider_name": "lab", f"{kind}_data": json.dumps(data)}
            made = cloud.post("load-balancer", f"{path}profiles", {profile_key: fields}, admin=True)
            profile = made[profile_key]["id"]
            later.callback(cloud.delete, "load-balancer", f"{path}profiles/{profile}", admin=True)
            fields = {"name": unique(), f"{kind}_profile_id": profile}
            made = cloud.post("load-balancer", f"{path}s", {kind: fields}, admin=True)[kind]
            later.callback(
                cloud.delete, "load-balancer", f"{path}s/{made.get('id', made['name'])}", admin=True
            )
            return made["name"]

        yield {
            "balancer_flavor": offer("flavor", "flavorprofile", {"amp_image_tag": "lab"}),
            "balancer_zone": offer(
                "availability_zone", "availability_zone_profile", {"compute_zone": "nova"}
            ),
        }
