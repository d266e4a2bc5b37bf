"""The version documents that clients read before they use a service."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core.versions import OFFERS


def version_document(api: Api, origin: str, *, at_root: bool) -> Reply:
    version: Json = {"id": OFFERS[api].version, "status": "stable" if api is Api.IDENTITY else "CURRENT"}
    version["links"] = [{"rel": "self", "href": f"{origin}{OFFERS[api].prefix}/"}]
    if microversions := OFFERS[api].microversions:
        major, lowest, highest = microversions
        version |= {"min_version": f"{major}.{lowest}", "version": f"{major}.{highest}"}
    if not at_root:
        return Reply(200, {"versions": [version]} if api is Api.VOLUME else {"version": version})
    status = 300 if api in (Api.IDENTITY, Api.VOLUME, Api.IMAGE) else 200
    return Reply(status, {"versions": {"values": [version]} if api is Api.IDENTITY else [version]})
