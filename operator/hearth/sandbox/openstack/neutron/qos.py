"""QoS policies and their rules. Only admins may write them."""

from hearth.cloud.wire import Api, Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.collection import SimulatedCollection
from hearth.sandbox.openstack.neutron.dialect import DESCRIBED, NeutronCollection

_RATE = Field(checks.integer(), REQUIRED)
_DIRECTION = Field(checks.one_of("egress", "ingress"), "egress")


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


class _Rules(SimulatedCollection):
    """Rules have no project, tags or filters, so little of Neutron's dialect applies."""

    api, parent, parent_field = Api.NETWORK, QOS_POLICIES, "qos_policy_id"
    label, missing, stored_in = "QoS rule", "QosRuleNotFound", "bandwidth_rules"
    verbs = dict.fromkeys(("show", "create", "update", "delete"), 0)
    not_found = "{label} {id} for policy {parent} could not be found."

    def __init_subclass__(cls) -> None:
        cls.plural, cls.admin_rules = f"{cls.singular}s", {"create": f"create_policy_{cls.singular}"}
        cls.path = f"/qos/policies/*/{cls.plural}"

    def visible(self, call: ApiCall, row: Json) -> bool:
        return True

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return call.user.admin

    def denial(self, verb: str) -> Rejection:
        return super().denial(f"{verb}_policy")

    def view(self, call: ApiCall, row: Json) -> Json:
        return {name: row[name] for name in ("id", *self.fields)}

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        return {
            "id": call.world.new_id(),
            **self.defaults(),
            **sent,
            "type": self.singular.removesuffix("_rule"),
        }

    def prepare(self, call: ApiCall, row: Json) -> None:
        for other in self.table(call.world).find(self.parent_field, row[self.parent_field]):
            directions, both = {other.get("direction"), row.get("direction")}, other | row
            if other["id"] == row["id"] or (len(directions) > 1 and "any" not in directions):
                continue
            if other["type"] == row["type"] or both.get("min_kbps", 0) > both.get("max_kbps", 2**31):
                raise Rejection(409, f"The rule conflicts with rule {other['id']}.", "QoSRulesConflict")

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        self.prepare(call, row | changes)


class BandwidthLimits(_Rules):
    singular = "bandwidth_limit_rule"
    fields = {"max_kbps": _RATE, "max_burst_kbps": Field(checks.integer(), 0), "direction": _DIRECTION}


class DscpMarks(_Rules):
    singular = "dscp_marking_rule"
    fields = {"dscp_mark": Field(checks.integer(0, 56), REQUIRED)}


class MinimumBandwidths(_Rules):
    singular = "minimum_bandwidth_rule"
    fields = {"min_kbps": _RATE, "direction": _DIRECTION}


class MinimumPacketRates(_Rules):
    singular = "minimum_packet_rate_rule"
    fields = {"min_kpps": _RATE, "direction": Field(checks.one_of("any", "egress", "ingress"), "egress")}


RULES = BandwidthLimits(), DscpMarks(), MinimumBandwidths(), MinimumPacketRates()


def check_policy(call: ApiCall, sent: Json) -> None:
    if sent.get("qos_policy_id"):
        QOS_POLICIES.get(call, sent["qos_policy_id"])
