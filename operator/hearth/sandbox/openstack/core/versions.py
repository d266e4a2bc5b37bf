"""Where each simulated service is reached, and which versions it offers."""

from typing import NamedTuple

from hearth.cloud.wire import Api, Json, Reply


class Offer(NamedTuple):
    prefix: str
    version: str
    microversions: tuple[int, int, int] | None = None
    """The major version, and the lowest and the highest minor one."""
    prefix_in_catalog: bool = False


OFFERS = {
    Api.IDENTITY: Offer("/v3", "v3.14", prefix_in_catalog=True),
    Api.COMPUTE: Offer("/v2.1", "v2.1", (2, 1, 104), prefix_in_catalog=True),
    Api.NETWORK: Offer("/v2.0", "v2.0"),
    Api.VOLUME: Offer("/v3", "v3.0", (3, 0, 71), prefix_in_catalog=True),
    Api.IMAGE: Offer("/v2", "v2.17"),
    Api.LOAD_BALANCER: Offer("/v2", "v2.28"),
}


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
