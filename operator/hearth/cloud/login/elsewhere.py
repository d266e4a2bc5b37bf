"""The credentials for a nested stack's `context`, which a template gives.

A template's text never becomes part of an address to which the Stack's own password is sent.
"""

import json
from collections.abc import Callable
from dataclasses import replace

from hearth.cloud.errors import CredentialsInvalid
from hearth.cloud.login.clouds_file import invalid
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.routes import Route
from hearth.cloud.login.tls import authorities_in
from hearth.cloud.traffic import Way
from hearth.cloud.wire import Api


def credentials_for(way: Way, home_region: str, parse: Callable[..., Credentials]) -> Credentials:
    """`parse` reads the Stack's own, and takes a `region`. Raises `CredentialsInvalid`."""
    found = _of_another_cloud(way) if way.secret else _of_another_region(way.region, home_region, parse)
    tls = replace(found.tls, verify=found.tls.verify and not way.insecure)
    if added := authorities_in(way.ca_cert.encode(errors="replace"), "context.ca_cert"):
        # The Stack's own Keystone must stay trusted.
        with_system = not (way.secret or tls.authorities)
        tls = replace(tls, authorities=tls.authorities + added, with_system=with_system)
    return replace(found, tls=tls)


def reworded(refusal: CredentialsInvalid, way: Way) -> CredentialsInvalid:
    """Another cloud's credentials are in no file."""
    if way.secret:
        refusal.detail = refusal.detail.replace(
            "clouds.yaml needs a region_name", "context needs a region_name"
        )
        refusal.detail = refusal.detail.replace("clouds.yaml", "the credential secret")
    return refusal


def _of_another_region(region: str, home_region: str, parse: Callable[..., Credentials]) -> Credentials:
    home = parse()
    if region == home_region:
        return home
    there = parse(region=region)

    def moved(api: Api, route: Route) -> Route:
        """What clouds.yaml says of the Stack's own region would lead back there."""
        usual = home.routes[api]
        override = "" if route.override == usual.override else route.override
        return replace(
            route, region=region if route.region in ("", home_region) else route.region, override=override
        )

    routes = {api: route if api is Api.IDENTITY else moved(api, route) for api, route in there.routes.items()}
    return replace(there, region_name=region, routes=routes)


def _of_another_cloud(way: Way) -> Credentials:
    try:
        given = json.loads(way.login)
        entry = {"auth_type": given["auth_type"], "auth": given["auth"]}
        text = json.dumps({"clouds": {"other": entry}})
    except (ValueError, LookupError, TypeError, RecursionError):
        raise invalid("The credential secret must hold a JSON object with auth_type and auth.") from None
    found = Credentials.parse(text.encode(), "other")
    if not way.is_named:
        return replace(found, usual_region=way.region)
    routes = {api: replace(route, region=way.region) for api, route in found.routes.items()}
    return replace(found, region_name=way.region, routes=routes)
