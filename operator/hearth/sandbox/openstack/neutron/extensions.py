"""The extensions that the simulated Neutron implements."""

from hearth.cloud.wire import Api, Reply
from hearth.sandbox.openstack.core import ApiCall, Rejection, route

_ALIASES = (
    *("address-scope", "allowed-address-pairs", "binding", "default-subnetpools", "dvr", "ext-gw-mode"),
    *("external-net", "extra_dhcp_opt", "extraroute", "extraroute-atomic", "filter-validation"),
    *("fip-port-details", "l3-ha", "net-mtu", "net-mtu-writable", "network_availability_zone", "pagination"),
    *("port-security", "port-security-groups-filtering", "project-id", "provider", "qos", "qos-default"),
    *("qos-bw-limit-direction", "qos-fip", "qos-gateway-ip", "quotas", "rbac-address-scope", "rbac-policies"),
    *("rbac-security-groups", "rbac-subnetpool", "router", "router_availability_zone", "security-group"),
    *("standard-attr-description", "standard-attr-revisions", "standard-attr-tag", "standard-attr-timestamp"),
    *("stateful-security-group", "subnet_allocation", "tag-creation", "trunk", "trunk-details"),
)
_OFFERED = {alias: {"alias": alias, "name": alias, "description": "", "links": []} for alias in _ALIASES}


@route(Api.NETWORK, "GET", "/extensions")
def index(call: ApiCall) -> Reply:
    return Reply(200, {"extensions": list(_OFFERED.values())})


@route(Api.NETWORK, "GET", "/extensions/*")
def show(call: ApiCall, alias: str) -> Reply:
    if extension := _OFFERED.get(alias):
        return Reply(200, {"extension": extension})
    raise Rejection(404, f"Extension with alias {alias} does not exist")
