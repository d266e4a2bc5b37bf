"""A bandwidth limit."""

from dataclasses import replace

from hearth.resources.api import integer
from hearth.resources.neutron import extensions, qos_rule
from hearth.resources.neutron.extensions import extension


class QoSBandwidthLimitRule(qos_rule.QoSRule):
    name = "OS::Neutron::QoSBandwidthLimitRule"
    summary = "Limits the bandwidth of the ports under a QoS policy. Needs an admin."
    rule_type = "bandwidth_limit"
    needs = [extensions.QOS]
    properties = {
        "policy": qos_rule.POLICY,
        "max_kbps": integer("The limit, in kilobits a second.", required=True, minimum=0, update=True),
        "max_burst_kbps": integer(
            "The burst allowed above it, in kilobits.", default=0, minimum=0, update=True
        ),
        "direction": replace(qos_rule.DIRECTION, needs=[extension("qos-bw-limit-direction")]),
        "tenant_id": qos_rule.TENANT_ID,
    }
