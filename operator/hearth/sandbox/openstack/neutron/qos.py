"""QoS policies and their bandwidth limit rules. Only admins may write them."""

from hearth.cloud.wire import Json, Reply
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.call import ApiCall
from hearth.sandbox.openstack.core.rejections import Rejection
from hearth.sandbox.openstack.neutron.collection import DESCRIPTION, NAME, Collection, Field

_RULE = "bandwidth_limit_rule"
_rule_fields = checks.record(
    {
        "max_kbps": checks.integer(),
        "max_burst_kbps": checks.integer(),
        "direction": checks.one_of("egress", "ingress"),
    }
)


class QosPolicies(Collection):
    path, singular, plural = "/qos/policies", "policy", "policies"
    label, missing, stored_in = "QoS policy", "QosPolicyNotFound", "qos_policies"
    rbac_type = "qos_policy"
    computed = ("rules",)
    fields = {
        "name": NAME,
        "description": DESCRIPTION,
        "shared": Field(checks.boolean, False),
        "is_default": Field(checks.boolean, False),
    }

    def __init__(self) -> None:
        super().__init__()
        self.serve("GET", f"/*/{_RULE}s", self._list_rules)
        self.serve("POST", f"/*/{_RULE}s", self._add_rule)
        self.serve("GET", f"/*/{_RULE}s/*", lambda *at: Reply(200, {_RULE: _shown(self._rule(*at))}))
        self.serve("PUT", f"/*/{_RULE}s/*", self._change_rule)
        self.serve("DELETE", f"/*/{_RULE}s/*", self._delete_rule)

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return call.user.admin

    def view(self, call: ApiCall, row: Json) -> Json:
        return super().view(call, row) | {
            "rules": call.world.bandwidth_rules.find("qos_policy_id", row["id"])
        }

    def prepare(self, call: ApiCall, row: Json) -> None:
        call.require_admin("create_policy")
        self.change(call, row, row)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if changes.get("is_default"):
            others = call.world.qos_policies.find("project_id", row["project_id"])
            if any(other["is_default"] and other is not row for other in others):
                raise Rejection(409, "The project has a default QoS policy.", "QoSPolicyDefaultAlreadyExists")

    def release(self, call: ApiCall, row: Json) -> None:
        world = call.world
        tables = {"network": world.networks, "port": world.ports, "floatingip": world.floating_ips}
        for kind, table in tables.items():
            if user := table.first("qos_policy_id", row["id"]):
                raise Rejection(
                    409, f"QoS Policy {row['id']} is used by {kind} {user['id']}.", "QosPolicyInUse"
                )
        for rule in world.bandwidth_rules.find("qos_policy_id", row["id"]):
            world.bandwidth_rules.remove(rule)

    def _list_rules(self, call: ApiCall, policy_id: str) -> Reply:
        rules = call.world.bandwidth_rules.find("qos_policy_id", self.get(call, policy_id)["id"])
        return Reply(200, {f"{_RULE}s": [_shown(rule) for rule in rules]})

    def _add_rule(self, call: ApiCall, policy_id: str) -> Reply:
        sent = call.read(_RULE, _rule_fields)
        if "max_kbps" not in sent:
            raise Rejection(400, "Required attribute 'max_kbps' not specified")
        call.require_admin(f"create_policy_{_RULE}")
        rule = {"id": call.world.new_id(), "max_burst_kbps": 0, "direction": "egress", **sent}
        rule |= {"qos_policy_id": self.get(call, policy_id)["id"], "type": "bandwidth_limit"}
        _one_per_direction(call, rule)
        return Reply(201, {_RULE: _shown(call.world.bandwidth_rules.add(rule))})

    def _change_rule(self, call: ApiCall, policy_id: str, rule_id: str) -> Reply:
        changes, rule = call.read(_RULE, _rule_fields), self._rule(call, policy_id, rule_id)
        call.require_admin(f"update_policy_{_RULE}")
        _one_per_direction(call, rule | changes)
        call.world.bandwidth_rules.update(rule, changes)
        return Reply(200, {_RULE: _shown(rule)})

    def _delete_rule(self, call: ApiCall, policy_id: str, rule_id: str) -> Reply:
        rule = self._rule(call, policy_id, rule_id)
        call.require_admin(f"delete_policy_{_RULE}")
        call.world.bandwidth_rules.remove(rule)
        return Reply(204)

    def _rule(self, call: ApiCall, policy_id: str, rule_id: str) -> Json:
        self.get(call, policy_id)
        rule = call.world.bandwidth_rules.get(rule_id)
        if rule is None or rule["qos_policy_id"] != policy_id:
            message = f"QoS rule {rule_id} for policy {policy_id} could not be found."
            raise Rejection(404, message, "QosRuleNotFound")
        return rule


def _shown(rule: Json) -> Json:
    return {name: rule[name] for name in ("id", "max_kbps", "max_burst_kbps", "direction")}


def _one_per_direction(call: ApiCall, rule: Json) -> None:
    for other in call.world.bandwidth_rules.find("qos_policy_id", rule["qos_policy_id"]):
        if other["direction"] == rule["direction"] and other["id"] != rule["id"]:
            raise Rejection(409, f"The rule conflicts with rule {other['id']}.", "QoSRulesConflict")


QOS_POLICIES = QosPolicies()


def check_policy(call: ApiCall, sent: Json) -> None:
    if sent.get("qos_policy_id"):
        QOS_POLICIES.get(call, sent["qos_policy_id"])
