"""QoS policies and their bandwidth limit rules. Only admins may write them."""

from hearth.cloud.wire import Api, Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.collection import SimulatedCollection
from hearth.sandbox.openstack.neutron.dialect import DESCRIBED, NeutronCollection


class QosPolicies(NeutronCollection):
    path, singular, plural = "/qos/policies", "policy", "policies"
    label, missing, stored_in = "QoS policy", "QosPolicyNotFound", "qos_policies"
    rbac_type = "qos_policy"
    computed = ("rules",)
    fields = {**DESCRIBED, "shared": Field(checks.boolean, False)}
    admin_rules = {"create": "create_policy"}

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return call.user.admin

    def view(self, call: ApiCall, row: Json) -> Json:
        return super().view(call, row) | {
            "rules": call.world.bandwidth_rules.find("qos_policy_id", row["id"])
        }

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


QOS_POLICIES = QosPolicies()


class BandwidthRules(SimulatedCollection):
    """Rules have no project, tags or filters, so little of Neutron's dialect applies."""

    api, parent, parent_field = Api.NETWORK, QOS_POLICIES, "qos_policy_id"
    path = "/qos/policies/*/bandwidth_limit_rules"
    singular, plural = "bandwidth_limit_rule", "bandwidth_limit_rules"
    label, missing, stored_in = "QoS rule", "QosRuleNotFound", "bandwidth_rules"
    verbs = dict.fromkeys(("show", "create", "update", "delete"), 0)
    admin_rules = {"create": "create_policy_bandwidth_limit_rule"}
    not_found = "{label} {id} for policy {parent} could not be found."
    fields = {
        "max_kbps": Field(checks.integer(), REQUIRED),
        "max_burst_kbps": Field(checks.integer(), 0),
        "direction": Field(checks.one_of("egress", "ingress"), "egress"),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return True

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return call.user.admin

    def denial(self, verb: str) -> Rejection:
        return super().denial(f"{verb}_policy")

    def view(self, call: ApiCall, row: Json) -> Json:
        return {name: row[name] for name in ("id", *self.fields)}

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        return {"id": call.world.new_id(), **self.defaults(), **sent, "type": "bandwidth_limit"}

    def prepare(self, call: ApiCall, row: Json) -> None:
        for other in self.table(call.world).find(self.parent_field, row[self.parent_field]):
            if other["direction"] == row["direction"] and other["id"] != row["id"]:
                raise Rejection(409, f"The rule conflicts with rule {other['id']}.", "QoSRulesConflict")

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        self.prepare(call, row | changes)


BANDWIDTH_RULES = BandwidthRules()


def check_policy(call: ApiCall, sent: Json) -> None:
    if sent.get("qos_policy_id"):
        QOS_POLICIES.get(call, sent["qos_policy_id"])
