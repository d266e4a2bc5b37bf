"""Pools, their members and their health monitors."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, World, checks, public
from hearth.sandbox.openstack.octavia.balancers import BALANCERS, find_subnet
from hearth.sandbox.openstack.octavia.dialect import (
    DESCRIBED,
    NAMED,
    OctaviaCollection,
    invalid,
    port_number,
    references,
)
from hearth.sandbox.openstack.octavia.listeners import LISTENERS, check_protocols

_PERSISTENCE = {
    "type": checks.one_of("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"),
    "cookie_name": checks.optional(checks.string),
}
_HTTP_DEFAULTS = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}
_TCP_CHECKS = ("HTTP", "HTTPS", "PING", "TCP", "TLS-HELLO")
_UDP_CHECKS = ("HTTP", "TCP", "UDP-CONNECT", "SCTP")
_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH")


class Pools(OctaviaCollection):
    path, singular, plural = "/lbaas/pools", "pool", "pools"
    label, stored_in, quota = "Pool", "pools", "pool"
    fields = {
        **DESCRIBED,
        "loadbalancer_id": Field(checks.uuid, None, put=False),
        "listener_id": Field(checks.uuid, None, put=False),
        "protocol": Field(
            checks.one_of("HTTP", "HTTPS", "TCP", "PROXY", "PROXYV2", "UDP", "SCTP"), REQUIRED, put=False
        ),
        "lb_algorithm": Field(
            checks.one_of("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"), REQUIRED
        ),
        "session_persistence": Field(checks.record(_PERSISTENCE, ("type",)), None),
        "tls_enabled": Field(checks.boolean, False, since=8),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        world, shown = call.world, public(row)
        del shown["loadbalancer_id"], shown["listener_id"]
        listeners = [listener["id"] for listener in world.listeners.find("default_pool_id", row["id"])]
        listeners += [
            policy["listener_id"] for policy in world.l7_policies.find("redirect_pool_id", row["id"])
        ]
        shown["listeners"] = [{"id": listener_id} for listener_id in dict.fromkeys(listeners)]
        shown["loadbalancers"] = [{"id": row["_balancer"]}]
        shown["members"] = references(world.members, "_pool", row["id"])
        if monitor := world.monitors.first("pool_id", row["id"]):
            shown["healthmonitor_id"] = monitor["id"]
        return shown

    def balancer_of(self, call: ApiCall, row: Json) -> Json:
        if not (row["loadbalancer_id"] or row["listener_id"]):
            raise invalid("Must provide at least one of: loadbalancer_id, listener_id")
        return BALANCERS.get(
            call, row["loadbalancer_id"] or LISTENERS.get(call, row["listener_id"])["_balancer"]
        )

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        if persistence := row["session_persistence"]:
            if bool(persistence.get("cookie_name")) != (persistence["type"] == "APP_COOKIE"):
                raise invalid("APP_COOKIE persistence, and only it, takes a cookie_name.")
            row["session_persistence"] = dict.fromkeys(_PERSISTENCE) | persistence
        if row["listener_id"] and not old:
            listener = LISTENERS.get(call, row["listener_id"])
            check_protocols(listener, row)
            if listener["default_pool_id"]:
                raise Rejection(409, "This listener already has a default pool")
            call.world.listeners.update(listener, {"default_pool_id": row["id"]})

    def release(self, call: ApiCall, row: Json) -> None:
        if policy := call.world.l7_policies.first("redirect_pool_id", row["id"]):
            raise Rejection(409, f"Pool {row['id']} is in use by L7 policy {policy['id']}")

    def forget(self, world: World, row: Json) -> None:
        for listener in world.listeners.find("default_pool_id", row["id"]):
            world.listeners.update(listener, {"default_pool_id": None})


POOLS = Pools()


class Members(OctaviaCollection):
    path, singular, plural = "/lbaas/pools/*/members", "member", "members"
    label, stored_in, quota = "Member", "members", "member"
    parent, parent_field = POOLS, "_pool"
    fields = {
        **NAMED,
        "address": Field(checks.address, REQUIRED, put=False),
        "protocol_port": Field(port_number, REQUIRED, put=False),
        "subnet_id": Field(checks.uuid, None, put=False),
        "weight": Field(checks.integer(0, 256), 1),
        "monitor_address": Field(checks.address, None),
        "monitor_port": Field(port_number, None),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        unwatched = row["admin_state_up"] and not call.world.monitors.count("pool_id", row["_pool"])
        return public(row) | ({"operating_status": "NO_MONITOR"} if unwatched else {})

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        if old:
            return
        if row["subnet_id"]:
            find_subnet(call, row["subnet_id"])
        for other in call.world.members.find("_pool", row["_pool"]):
            if (other["address"], other["protocol_port"]) == (row["address"], row["protocol_port"]):
                raise Rejection(409, f"Another member on this pool is already using ip {row['address']}")


class Monitors(OctaviaCollection):
    path, singular, plural = "/lbaas/healthmonitors", "healthmonitor", "healthmonitors"
    label, stored_in = "Health Monitor", "monitors"
    parent, parent_field = POOLS, "pool_id"
    fields = {
        **NAMED,
        "pool_id": Field(checks.uuid, REQUIRED, put=False),
        "type": Field(checks.one_of(*dict.fromkeys(_TCP_CHECKS + _UDP_CHECKS)), REQUIRED, put=False),
        "delay": Field(checks.integer(), REQUIRED),
        "timeout": Field(checks.integer(), REQUIRED),
        "max_retries": Field(checks.integer(1, 10), REQUIRED),
        "max_retries_down": Field(checks.integer(1, 10), 3),
        "http_method": Field(checks.one_of(*_METHODS), None),
        "url_path": Field(checks.text(2048, pattern=r"/\S*"), None),
        "expected_codes": Field(checks.text(pattern=r"\d{3}(\s*,\s*\d{3})*|\d{3}-\d{3}"), None),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = public(row)
        shown["pools"] = [{"id": shown.pop("pool_id")}]
        return shown

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        if call.world.monitors.first("pool_id", row["pool_id"]) is not old:
            raise Rejection(409, "This pool already has a health monitor")
        is_udp = call.world.pools.rows[row["pool_id"]]["protocol"] in ("UDP", "SCTP")
        if row["type"] not in (_UDP_CHECKS if is_udp else _TCP_CHECKS):
            raise invalid(f"The {row['type']} type does not suit the pool's protocol.")
        for name, default in _HTTP_DEFAULTS.items():
            if row["type"] in ("HTTP", "HTTPS"):
                row[name] = row[name] or default
            elif row[name]:
                raise Rejection(
                    400, f"{name} is not a valid option for health monitors of type {row['type']}"
                )


MEMBERS = Members()
MONITORS = Monitors()
