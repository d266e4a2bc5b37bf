"""Picks each service's address from a token's catalog, as clouds.yaml asks.

The region is never a guess: a request to another region would find every object gone.
"""

import re
from dataclasses import replace

from keystoneauth1.access import AccessInfo
from keystoneauth1.discover import EndpointData
from msgspec import UNSET

from hearth.cloud.login.clouds_file import invalid
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.routes import Route
from hearth.cloud.wire import Api, Identity

_PROJECT = re.compile(r"[%$]\((project|tenant)_id\)s")
_MAKE_A_REGION = (Api.COMPUTE, Api.NETWORK, Api.VOLUME)

# openstacksdk gives these for the names that catalogs have.
_OFFICIAL_TYPES = {Api.ALARMING: "alarm"}


def read_catalog(access: AccessInfo, given: Credentials) -> tuple[Identity, dict[Api, str]]:
    """Where the login leads, and the address of each service that can be had. Raises `CredentialsInvalid`."""
    region, project = _region(access, given), str(access.project_id)
    urls, regions = {}, {}
    for api, route in given.routes.items():
        route = replace(route, region=route.region or region)
        regions[api] = route.region
        if route.override:
            urls[api] = _PROJECT.sub(lambda _: project, route.override)
            regions[api] = _region_at(access, route, urls[api])
        elif listed := _listed(access, route):
            urls[api] = str(listed[0].url).rstrip("/")
    urls[Api.IDENTITY] = re.sub(r"/v(3|2\.0)$", "", urls.get(Api.IDENTITY, given.auth_url)) + "/v3"
    regions.pop(Api.IDENTITY, None)
    elsewhere = ", ".join(f"{api} in {its}" for api, its in regions.items() if its != region)
    usual = Route("", given.interfaces, given.region_name, "", "")
    unusual = [
        str(route)
        for api, route in given.routes.items()
        if route != replace(usual, type=_OFFICIAL_TYPES.get(api, api))
    ]
    interface = ", ".join([" or ".join(given.interfaces), *unusual])
    return Identity(given.cloud, region, project, str(access.user_id), interface, elsewhere or UNSET), urls


def _listed(access: AccessInfo, route: Route) -> list[EndpointData]:
    found: list[EndpointData] = access.service_catalog.get_endpoint_data_list(
        route.type, list(route.interfaces), route.region or None, route.name or None
    )
    return found


def _region_at(access: AccessInfo, route: Route, url: str) -> str:
    """An override that is another region's address leads to that region."""
    regions = {
        endpoint.region_name or ""
        for endpoint in access.service_catalog.get_endpoint_data_list(route.type, None)
        if _root(str(endpoint.url)) == _root(url)
    }
    return min(regions) if regions and route.region not in regions else route.region


def _root(url: str) -> str:
    return re.sub(r"(?<!/)/v\d[\d.]*(/[^/]+)?$", "", url.rstrip("/"))


def _region(access: AccessInfo, given: Credentials) -> str:
    routes = {api: route for api, route in given.routes.items() if api is not Api.IDENTITY}
    places = [
        (each.region_name or "", api)
        for api, route in routes.items()
        for each in _listed(access, replace(route, region="", name=""))
    ]
    offered = {region for region, _ in places}
    if not given.region_name:  # a region that has only DNS or images, say, is no rival to a whole one
        offered = {region for region, api in places if api in _MAKE_A_REGION} or offered
        offered = offered & {given.usual_region} or offered
    names = ", ".join(sorted(offered))[:300]
    if not offered:
        if any(route.override for route in routes.values()):
            return given.region_name
        raise invalid(
            f"The cloud's catalog offers no service on the {' or '.join(given.interfaces)} interface."
        )
    if given.region_name and given.region_name not in offered:
        raise invalid(f"The cloud has no region {given.region_name}. It has: {names}.")
    if not given.region_name and len(offered) > 1:
        raise invalid(f"The cloud has several regions, so clouds.yaml needs a region_name: {names}.")
    return given.region_name or offered.pop()
