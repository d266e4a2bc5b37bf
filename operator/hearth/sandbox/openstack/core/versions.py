"""Where each simulated service is reached, and which versions it offers."""

import re
from typing import NamedTuple

from hearth.cloud.wire import Api, Json, Reply, Request
from hearth.sandbox.openstack.core.faults import Discovery, Faults
from hearth.sandbox.openstack.core.rejections import Rejection, proxy_page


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


def service_name(api: Api) -> str:
    """In the header with the microversion. Cinder ignores one that calls it anything but `volume`."""
    return "volume" if api is Api.VOLUME else api


def minor_version(request: Request, faults: Faults) -> int:
    """The second number of the microversion at which a request is served."""
    offer = OFFERS.get(request.api)
    if not (offer and offer.microversions):
        return 0
    major, lowest, highest = offer.microversions
    highest = int(faults.newest.get(request.api, f".{highest}").partition(".")[2])
    if request.microversion in (None, "latest"):
        return highest if request.microversion else lowest
    parsed = re.fullmatch(r"([0-9]+)\.([0-9]+)", request.microversion or "")
    if parsed is None:
        raise Rejection(400, f"API Version String {request.microversion} is of invalid format.")
    if int(parsed[1]) != major or not lowest <= int(parsed[2]) <= highest:
        bounds = f"Minimum is {major}.{lowest} and maximum is {major}.{highest}."
        raise Rejection(406, f"Version {request.microversion} is not supported by the API. {bounds}")
    return int(parsed[2])


def version_document(api: Api, origin: str, faults: Faults, *, at_root: bool = True) -> Reply:
    if faults.discovery is Discovery.FORBIDDEN and api is not Api.IDENTITY:
        return proxy_page(403)
    offer = OFFERS[api]
    cap = None if faults.discovery is Discovery.OVERSTATED else faults.newest.get(api)
    version: Json = {"id": offer.version, "status": "stable" if api is Api.IDENTITY else "CURRENT"}
    version["links"] = [{"rel": "self", "href": f"{origin}{offer.prefix}/"}]
    if offer.microversions:
        major, lowest, highest = offer.microversions
        cap = f"{major}.{lowest}" if faults.discovery is Discovery.UNDERSTATED else cap
        version |= {"min_version": f"{major}.{lowest}", "version": cap or f"{major}.{highest}"}
    elif cap:
        version["id"] = f"v{cap}"
    if not at_root:
        return Reply(200, {"versions": [version]} if api is Api.VOLUME else {"version": version})
    status = 300 if api in (Api.IDENTITY, Api.VOLUME, Api.IMAGE) else 200
    return Reply(status, {"versions": {"values": [version]} if api is Api.IDENTITY else [version]})
