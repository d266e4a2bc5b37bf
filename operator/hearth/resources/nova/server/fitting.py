"""What Nova is sure to refuse of a new server, and what an update does to one that runs."""

from contextlib import suppress

from hearth.cloud.client import Cloud
from hearth.cloud.services.glance import IMAGES
from hearth.resources.api import Blocked, CloudError, Props, Reason, is_known
from hearth.resources.core.schema import known
from hearth.resources.helpers.lookups import FINDERS
from hearth.resources.nova.server import networks


async def check_zone(cloud: Cloud, props: Props) -> None:
    # An admin may add a host, as in ZONE:HOST.
    if zone := (known(props, "availability_zone") or "").partition(":")[0]:
        with suppress(CloudError):
            listed = await cloud.compute.get("/os-availability-zone")
            zones = [each["zoneName"] for each in listed.get("availabilityZoneInfo", ())]
            if zones and zone not in zones:
                raise UnknownZone(zone, zones)


class UnknownZone(Blocked):
    def __init__(self, zone: str, zones: list[str]) -> None:
        self.problem, self.advice = (
            f"Nova has no availability zone {zone}.",
            f"Give one of {', '.join(zones)}.",
        )
        super().__init__(Reason.REJECTED, f"{self.problem} {self.advice}")


async def check_flavor(cloud: Cloud, props: Props) -> None:
    if not (known(props, "flavor") and known(props, "image")):
        return
    with suppress(CloudError):
        flavor = await FINDERS["flavor"].collection.get(cloud, props["flavor"])
        image = await IMAGES.get(cloud, props["image"])
        if not (flavor and image):
            return
        ram, disk = image.get("min_ram") or 0, image.get("min_disk") or 0
        if ram > flavor["ram"] or disk > flavor["disk"] > 0:
            raise Blocked(
                Reason.REJECTED,
                f"The flavor {flavor['name']} is too small for the image, which needs {ram} MiB of memory "
                f"and {disk} GiB of disk.",
            )


def interruption(old: Props, new: Props) -> str:
    def changes(name: str) -> bool:
        return old.get(name) != new.get(name)

    if changes("image") or (changes("user_data") and new.get("user_data_update_policy") == "REBUILD"):
        return "stops while it is rebuilt"
    if changes("flavor"):
        return "stops while it is resized"
    staying = dict(networks.keyed(new)) if is_known(new.get("networks")) else {}
    going = [key for key, _ in networks.keyed(old) if key not in staying]
    unplugs = going or networks.allocation(old) == "auto"
    return "has an interface unplugged" if changes("networks") and unplugs else ""
