from hearth.resources.aodh.base import COMMON, Alarm
from hearth.resources.api import Json, Props, string


class LBMemberHealthAlarm(Alarm):
    name = "OS::Aodh::LBMemberHealthAlarm"
    summary = "An alarm that fires when a member of a load balancer's pool is in error."
    rule = "loadbalancer_member_health"
    properties = {
        "pool": string("The pool.", required=True, refers="pool", update=True),
        "stack": string("The stack's id, which Aodh passes on to the actions.", required=True),
        "autoscaling_group_id": string("The members' group, passed on too.", required=True, update=True),
        **COMMON,
    }

    def rule_of(self, props: Props) -> Json:
        return {"stack_id" if name == "stack" else name: v for name, v in super().rule_of(props).items()}
