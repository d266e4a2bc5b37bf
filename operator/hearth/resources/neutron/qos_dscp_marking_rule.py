"""A DSCP mark. It has no direction, so a policy has at most one."""

from hearth.resources.api import integer
from hearth.resources.neutron import extensions, qos_rule

_MARKS = (0, *range(8, 42, 2), 46, 48, 56)


class QoSDscpMarkingRule(qos_rule.QoSRule):
    name = "OS::Neutron::QoSDscpMarkingRule"
    summary = "Marks the packets that leave the ports under a QoS policy. Needs an admin."
    rule_type = "dscp_marking"
    needs = [extensions.QOS]
    properties = {
        "policy": qos_rule.POLICY,
        "dscp_mark": integer("The value for their DSCP field.", required=True, allowed=_MARKS, update=True),
        "tenant_id": qos_rule.TENANT_ID,
    }
    key = ()
