"""Reading Octavia's objects, some of which are addressed below a parent."""

from dataclasses import dataclass

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.errors import Unavailable
from hearth.cloud.services.octavia import L7_POLICIES, POOLS
from hearth.cloud.wire import Api, Json
from hearth.resources.core.outcomes import Blocked, Reason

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


@dataclass(frozen=True)
class Below:
    """Members and rules. Once their parent is gone, Octavia's 404 names that and not them."""

    parent: Collection
    one: str
    many: str

    def of(self, parent_id: str) -> Collection:
        return Collection(
            Api.LOAD_BALANCER, self.parent.at(parent_id, self.many), self.one, self.many, "tags"
        )

    async def went_with_parent(self, cloud: Cloud, parent_id: str, error: Unavailable) -> bool:
        return error.status == 404 and await fetch(cloud, self.parent, parent_id) is None


MEMBERS = Below(POOLS, "member", "members")
RULES = Below(L7_POLICIES, "rule", "rules")
