"""The extensions that the simulated Neutron implements, and what goes with one that it is to lack."""

from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Rejection, route
from hearth.sandbox.openstack.core.faults import Discovery, Faults
from hearth.sandbox.openstack.core.rejections import forbidden, unknown_path

_ALIASES = (
    *("address-scope", "allowed-address-pairs", "binding", "default-subnetpools", "dvr", "ext-gw-mode"),
    *("external-net", "extra_dhcp_opt", "extraroute", "extraroute-atomic", "filter-validation"),
    *("l3-ha", "net-mtu", "net-mtu-writable", "network_availability_zone", "pagination"),
    *("port-security", "port-security-groups-filtering", "project-id", "provider", "qos", "qos-default"),
    *("qos-bw-limit-direction", "qos-fip", "qos-gateway-ip", "quotas", "rbac-address-scope", "rbac-policies"),
    *("rbac-security-groups", "rbac-subnetpool", "router", "router_availability_zone", "security-group"),
    *("standard-attr-description", "standard-attr-revisions", "standard-attr-tag", "standard-attr-timestamp"),
    *("stateful-security-group", "subnet_allocation", "tag-creation", "trunk", "trunk-details"),
    *("revision-if-match", "subnet-service-types", "qos-bw-minimum-ingress", "qos-pps-minimum", "segment"),
    *("floating-ip-port-forwarding", "floating-ip-port-forwarding-description", "metering", "vpnaas"),
)
_PATHS = {
    "router": ("/routers", "/floatingips"),
    "security-group": ("/security-group",),
    "trunk": ("/trunks",),
    "segment": ("/segments",),
    "metering": ("/metering",),
    "vpnaas": ("/vpn",),
    "floating-ip-port-forwarding": ("/floatingips/*/port_forwardings",),
    "qos": ("/qos",),
    "subnet_allocation": ("/subnetpools",),
    "address-scope": ("/address-scopes",),
    "rbac-policies": ("/rbac-policies",),
    "extraroute-atomic": ("/routers/*_extraroutes",),
    "standard-attr-tag": ("/*/tags",),
}
_FIELDS = {
    "allowed-address-pairs": ("allowed_address_pairs",),
    "binding": ("binding:vnic_type", "binding:host_id", "binding:profile"),
    "external-net": ("router:external",),
    "project-id": ("project_id",),
    "standard-attr-tag": ("tags",),
    "port-security": ("port_security_enabled",),
    "qos": ("qos_policy_id",),
    "security-group": ("security_groups",),
    "standard-attr-description": ("description",),
    "segment": ("segment_id",),
    "trunk": ("trunk_details",),
}


def _listed(faults: Faults) -> dict[str, Json]:
    if faults.discovery is Discovery.FORBIDDEN:
        raise forbidden(Api.NETWORK, "get_extension")
    aliases = _ALIASES[:2] if faults.discovery is Discovery.UNDERSTATED else _ALIASES
    hidden = () if faults.discovery is Discovery.OVERSTATED else faults.absent_extensions
    return {
        alias: {"alias": alias, "name": alias, "description": "", "links": []}
        for alias in aliases
        if alias not in hidden
    }


@route(Api.NETWORK, "GET", "/extensions")
def index(call: ApiCall) -> Reply:
    return Reply(200, {"extensions": list(_listed(call.world.faults).values())})


@route(Api.NETWORK, "GET", "/extensions/*")
def show(call: ApiCall, alias: str) -> Reply:
    if extension := _listed(call.world.faults).get(alias):
        return Reply(200, {"extension": extension})
    raise Rejection(404, f"Extension with alias {alias} does not exist")


def without_absent(call: ApiCall, answer: Callable[[], Reply]) -> Reply:
    """An absent extension's paths do not exist, and its fields are neither taken nor shown."""
    absent = call.world.faults.absent_extensions
    if call.api is not Api.NETWORK or not absent:
        return answer()
    if any(fnmatchcase(call.path, f"{start}*") for alias in absent for start in _PATHS.get(alias, ())):
        return unknown_path(call.api)
    fields = {name for alias in absent for name in _FIELDS.get(alias, ())}
    for sent in call.body.values() if isinstance(call.body, dict) else ():
        if isinstance(sent, dict) and (unknown := sorted(fields & sent.keys())):
            raise Rejection(400, f"Unrecognized attribute(s) '{', '.join(unknown)}'")
    reply = answer()
    return replace(reply, body=reply.body and {k: _without(fields, v) for k, v in reply.body.items()})


def _without(fields: set[str], shown: Any) -> Any:
    if isinstance(shown, list):
        return [_without(fields, each) for each in shown]
    return {k: v for k, v in shown.items() if k not in fields} if isinstance(shown, dict) else shown
