"""A guarantee of bandwidth."""

from dataclasses import replace

from hearth.resources.api import integer
from hearth.resources.neutron import extensions, qos_rule
from hearth.resources.neutron.extensions import extension


class QoSMinimumBandwidthRule(qos_rule.QoSRule):
    name = "OS::Neutron::QoSMinimumBandwidthRule"
    summary = "Guarantees bandwidth to the ports under a QoS policy. Needs an admin."
    rule_type = "minimum_bandwidth"
    needs = [extensions.QOS]
    properties = {
        "policy": qos_rule.POLICY,
        "min_kbps": integer("The guarantee, in kilobits a second.", required=True, minimum=0, update=True),
        "direction": replace(qos_rule.DIRECTION, needs=[extension("qos-bw-minimum-ingress")]),
        "tenant_id": qos_rule.TENANT_ID,
    }
