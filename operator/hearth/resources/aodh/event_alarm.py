from hearth.resources.aodh.base import COMMON, OPERATORS, Alarm
from hearth.resources.api import list_of, mapping, string

_CONDITION = {
    "field": string("What is compared, such as traits.instance_id."),
    "op": string("How it is compared.", allowed=OPERATORS),
    "value": string("What it is compared with."),
    "type": string(
        "What the value is read as.",
        default="string",
        allowed=("integer", "float", "string", "boolean", "datetime"),
    ),
}


class EventAlarm(Alarm):
    name = "OS::Aodh::EventAlarm"
    summary = "An alarm that fires when a service announces an event."
    rule = "event"
    properties = {
        "event_type": string("A pattern, such as compute.instance.*.", default="*", update=True),
        "query": list_of("Conditions that the event must all meet.", mapping("", _CONDITION), update=True),
        **COMMON,
    }
