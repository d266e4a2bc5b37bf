from hearth.resources.aodh.base import COMMON, Alarm
from hearth.resources.api import Json, Props, list_of, mapping, string

_RULE = {
    "operator": string("Whether all the rules must hold, or any.", required=True, allowed=("or", "and")),
    "rules": list_of(
        "Each is a rule as Aodh takes it, with its type, or a further list under the key and or or.",
        required=True,
        minimum=2,
    ),
}


class CompositeAlarm(Alarm):
    name = "OS::Aodh::CompositeAlarm"
    summary = "An alarm that joins several rules on metrics."
    rule = "composite"
    properties = {"composite_rule": mapping("The rules.", _RULE, required=True, update=True), **COMMON}

    def rule_of(self, props: Props) -> Json:
        given = props.get("composite_rule")
        return {given["operator"]: given["rules"]} if given else {}
