"""The version documents that clients read before they use a service."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cloud import MICROVERSIONS
from hearth.sandbox.openstack.core.world import PREFIXES

_IDS = {
    Api.IDENTITY: "v3.14",
    Api.COMPUTE: "v2.1",
    Api.NETWORK: "v2.0",
    Api.VOLUME: "v3.0",
    Api.IMAGE: "v2.17",
    Api.LOAD_BALANCER: "v2.28",
}


def version_document(api: Api, origin: str, *, at_root: bool) -> Reply:
    version: Json = {"id": _IDS[api], "status": "stable" if api is Api.IDENTITY else "CURRENT"}
    version["links"] = [{"rel": "self", "href": f"{origin}{PREFIXES[api]}/"}]
    if api in MICROVERSIONS:
        major, lowest, highest = MICROVERSIONS[api]
        version |= {"min_version": f"{major}.{lowest}", "version": f"{major}.{highest}"}
    if not at_root:
        return Reply(200, {"versions": [version]} if api is Api.VOLUME else {"version": version})
    status = 300 if api in (Api.IDENTITY, Api.VOLUME, Api.IMAGE) else 200
    return Reply(status, {"versions": {"values": [version]} if api is Api.IDENTITY else [version]})
