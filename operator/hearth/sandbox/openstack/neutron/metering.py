"""Metering labels and their rules. Only admins may write them, and neither can be updated."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.checks import parse_network
from hearth.sandbox.openstack.neutron.dialect import DESCRIBED, NeutronCollection

_VERBS = dict.fromkeys(("list", "show", "create", "delete"), 0)


class MeteringLabels(NeutronCollection):
    path, singular, plural = "/metering/metering-labels", "metering_label", "metering_labels"
    label, missing, stored_in = "Metering label", "MeteringLabelNotFound", "metering_labels"
    standard, verbs = False, _VERBS
    admin_rules = {"create": "create_metering_label", "delete": "delete_metering_label"}
    fields = {**DESCRIBED, "shared": Field(checks.boolean, False)}

    def release(self, call: ApiCall, row: Json) -> None:
        for rule in call.world.metering_rules.find("metering_label_id", row["id"]):
            call.world.metering_rules.remove(rule)


METERING_LABELS = MeteringLabels()


class MeteringRules(NeutronCollection):
    path, singular, plural = "/metering/metering-label-rules", "metering_label_rule", "metering_label_rules"
    label, missing, stored_in = "Metering label rule", "MeteringLabelRuleNotFound", "metering_rules"
    standard, verbs = False, _VERBS
    admin_rules = {"create": "create_metering_label_rule", "delete": "delete_metering_label_rule"}
    indexed = ("metering_label_id",)
    fields = {
        "metering_label_id": Field(checks.uuid, REQUIRED),
        "direction": Field(checks.one_of("ingress", "egress"), REQUIRED),
        "excluded": Field(checks.boolean, False),
        "remote_ip_prefix": Field(checks.cidr, REQUIRED),
    }

    def view(self, call: ApiCall, row: Json) -> Json:
        return {name: row[name] for name in ("id", *self.fields)}

    def prepare(self, call: ApiCall, row: Json) -> None:
        METERING_LABELS.get(call, row["metering_label_id"])
        prefix = parse_network(row["remote_ip_prefix"])
        for other in call.world.metering_rules.find("metering_label_id", row["metering_label_id"]):
            alike = all(other[name] == row[name] for name in ("direction", "excluded"))
            if alike and prefix.overlaps(parse_network(other["remote_ip_prefix"])):
                raise Rejection(409, f"The rule for {prefix} overlaps another.", "MeteringLabelRuleOverlaps")


METERING_RULES = MeteringRules()
