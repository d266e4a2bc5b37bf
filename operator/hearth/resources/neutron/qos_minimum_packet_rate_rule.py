"""A guarantee of a packet rate."""

from collections.abc import Iterable
from dataclasses import replace

from hearth.resources.api import Props, integer
from hearth.resources.neutron import extensions, qos_rule
from hearth.resources.neutron.extensions import extension


class QoSMinimumPacketRateRule(qos_rule.QoSRule):
    name = "OS::Neutron::QoSMinimumPacketRateRule"
    summary = "Guarantees a packet rate to the ports under a QoS policy. Needs an admin."
    rule_type = "minimum_packet_rate"
    needs = [extensions.QOS, extension("qos-pps-minimum")]
    properties = {
        "policy": qos_rule.POLICY,
        "min_kpps": integer(
            "The guarantee, in thousands of packets a second.", required=True, minimum=0, update=True
        ),
        "direction": replace(qos_rule.DIRECTION, allowed=("any", "egress", "ingress")),
        "tenant_id": qos_rule.TENANT_ID,
    }

    def exclusive(self, props: Props) -> Iterable[str]:
        for direction in ("egress", "ingress"):
            if props["direction"] in (direction, "any"):
                yield from super().exclusive({**props, "direction": direction})
