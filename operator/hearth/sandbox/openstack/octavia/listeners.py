"""Listeners."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks, public
from hearth.sandbox.openstack.octavia.balancers import BALANCERS
from hearth.sandbox.openstack.octavia.dialect import (
    DESCRIBED,
    OctaviaCollection,
    invalid,
    port_number,
    references,
    require_provider_can,
)

_PROXIED = ("PROXY", "PROXYV2")
_POOL_PROTOCOLS = {
    "HTTP": ("HTTP", *_PROXIED),
    "HTTPS": ("HTTPS", "TCP", *_PROXIED),
    "TCP": ("HTTP", "HTTPS", "TCP", *_PROXIED),
    "TERMINATED_HTTPS": ("HTTP", *_PROXIED),
    "UDP": ("UDP",),
}


def check_pool(call: ApiCall, listener: Json, pool_id: str) -> None:
    pool = call.world.pools.get(pool_id)
    if pool is None or pool["_balancer"] != listener["_balancer"]:
        raise Rejection(404, f"Pool {pool_id} not found.")
    check_protocols(listener, pool)


def check_protocols(listener: Json, pool: Json) -> None:
    if pool["protocol"] not in _POOL_PROTOCOLS[listener["protocol"]]:
        raise invalid(f"A {listener['protocol']} listener cannot have a {pool['protocol']} pool.")


def _transport(listener: Json) -> tuple[bool, int]:
    return listener["protocol"] == "UDP", listener["protocol_port"]


class Listeners(OctaviaCollection):
    path, singular, plural = "/lbaas/listeners", "listener", "listeners"
    label, stored_in, quota = "Listener", "listeners", "listener"
    fields = {
        **DESCRIBED,
        "loadbalancer_id": Field(checks.uuid, REQUIRED, put=False),
        "protocol": Field(checks.one_of(*_POOL_PROTOCOLS), REQUIRED, put=False),
        "protocol_port": Field(port_number, REQUIRED, put=False),
        "connection_limit": Field(checks.integer(-1), -1),
        "default_pool_id": Field(checks.uuid, None),
        "default_tls_container_ref": Field(checks.string, None),
        "sni_container_refs": Field(checks.list_of(checks.string), []),
        "allowed_cidrs": Field(checks.list_of(checks.cidr), None, since=12),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = public(row) | {"l7policies": references(call.world.l7_policies, "listener_id", row["id"])}
        shown["loadbalancers"] = [{"id": shown.pop("loadbalancer_id")}]
        return shown

    def balancer_of(self, call: ApiCall, row: Json) -> Json:
        return BALANCERS.get(call, row["loadbalancer_id"])

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        certificates = row["default_tls_container_ref"] or row["sni_container_refs"]
        if bool(certificates) != (row["protocol"] == "TERMINATED_HTTPS"):
            raise invalid("TERMINATED_HTTPS listeners, and only they, take a certificate.")
        if row["default_pool_id"]:
            check_pool(call, row, row["default_pool_id"])
        for other in call.world.listeners.find("_balancer", row["_balancer"]):
            if other is not old and _transport(other) == _transport(row):
                raise Rejection(
                    409, f"Another Listener is already using protocol_port {row['protocol_port']}"
                )
        balancer = call.world.load_balancers.rows[row["_balancer"]]
        require_provider_can(balancer, row["protocol"] in ("TCP", "UDP"), row["protocol"])
        row["allowed_cidrs"] = [
            str(checks.parse_network(each)) for each in row["allowed_cidrs"] or ()
        ] or None


LISTENERS = Listeners()
