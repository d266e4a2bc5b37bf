"""Reading Octavia's objects."""

from hearth.cloud.client import Cloud
from hearth.resources.api import Blocked, Collection, Json, Reason

STATUS = "provisioning_status"


def is_pending(found: Json) -> bool:
    return str(found[STATUS]).startswith("PENDING_")


def present(found: Json | None) -> Json | None:
    """Older clouds go on showing an object for a while after it is deleted."""
    return None if found is None or found.get(STATUS) == "DELETED" else found


def ids(found: Json, field: str) -> list[str]:
    return [each["id"] for each in found.get(field) or ()]


async def fetch(cloud: Cloud, collection: Collection, object_id: str) -> Json | None:
    return present(await collection.get(cloud, object_id))


async def require(cloud: Cloud, collection: Collection, object_id: str) -> Json:
    if found := await fetch(cloud, collection, object_id):
        return found
    raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The {collection.one} {object_id} no longer exists.")
