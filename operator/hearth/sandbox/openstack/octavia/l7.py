"""L7 policies and their rules."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, World, checks, public
from hearth.sandbox.openstack.octavia.dialect import COMMON, DESCRIBED, OctaviaCollection, invalid, references
from hearth.sandbox.openstack.octavia.listeners import LISTENERS, check_pool

_TARGETS = {"REJECT": None, "REDIRECT_TO_POOL": "redirect_pool_id", "REDIRECT_TO_URL": "redirect_url"}


def _renumber(world: World, listener_id: str, placed: Json | None = None) -> None:
    """A listener's policies are numbered from 1 without gaps."""
    policies = [
        p for p in world.l7_policies.find("listener_id", listener_id) if p["id"] != (placed or {}).get("id")
    ]
    policies.sort(key=lambda policy: policy["position"])
    if placed:
        policies.insert(placed["position"] - 1, placed)
    for position, policy in enumerate(policies, start=1):
        policy["position"] = position


class L7Policies(OctaviaCollection):
    path, singular, plural = "/lbaas/l7policies", "l7policy", "l7policies"
    label, stored_in = "L7 Policy", "l7_policies"
    parent, parent_field = LISTENERS, "listener_id"
    fields = {
        **DESCRIBED,
        "listener_id": Field(checks.uuid, REQUIRED, put=False),
        "action": Field(checks.one_of(*_TARGETS), REQUIRED),
        "redirect_pool_id": Field(checks.uuid, None),
        "redirect_url": Field(checks.text(pattern=r"https?://\S+"), None),
        "position": Field(checks.integer(1), 2**31 - 1),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        return public(row) | {"rules": references(call.world.l7_rules, "_policy", row["id"])}

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        listener, target = call.world.listeners.rows[row["listener_id"]], _TARGETS[row["action"]]
        if listener["protocol"] not in ("HTTP", "TERMINATED_HTTPS"):
            raise invalid(f"{listener['protocol']} protocol listeners do not support L7 policies.")
        if target and not row[target]:
            raise invalid(f"The action {row['action']} needs {target}.")
        row.update({name: None for name in _TARGETS.values() if name and name != target})
        if row["redirect_pool_id"]:
            check_pool(call, listener, row["redirect_pool_id"])
        _renumber(call.world, row["listener_id"], row)

    def forget(self, world: World, row: Json) -> None:
        _renumber(world, row["listener_id"])


POLICIES = L7Policies()


class L7Rules(OctaviaCollection):
    path, singular, plural = "/lbaas/l7policies/*/rules", "rule", "rules"
    label, stored_in = "L7 Rule", "l7_rules"
    parent, parent_field = POLICIES, "_policy"
    fields = {
        **COMMON,
        "type": Field(checks.one_of("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"), REQUIRED),
        "compare_type": Field(
            checks.one_of("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"), REQUIRED
        ),
        "value": Field(checks.string, REQUIRED),
        "key": Field(checks.string, None),
        "invert": Field(checks.boolean, False),
    }

    def check(self, call: ApiCall, row: Json, old: Json | None) -> None:
        if row["type"] in ("HEADER", "COOKIE") and not row["key"]:
            raise invalid(f"A rule of type {row['type']} needs a key.")
        if row["type"] == "FILE_TYPE" and row["compare_type"] not in ("REGEX", "EQUAL_TO"):
            raise invalid("A FILE_TYPE rule compares by REGEX or EQUAL_TO.")


RULES = L7Rules()
