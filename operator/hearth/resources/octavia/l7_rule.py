from collections.abc import Iterable

from hearth.resources.api import Fault, Props, boolean, string
from hearth.resources.octavia import base
from hearth.resources.octavia.child import NestedChildType


class L7Rule(NestedChildType):
    name = "OS::Octavia::L7Rule"
    summary = "One test of a request, for an L7 policy."
    one = "rule"
    parent = "l7policy"
    quota = "l7rule"
    properties = {
        "l7policy": string("Its policy.", required=True, refers="l7_policy"),
        "type": string(
            "The part of the request to look at.",
            required=True,
            allowed=("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"),
            update=True,
        ),
        "compare_type": string(
            "How it is compared.",
            required=True,
            allowed=("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"),
            update=True,
        ),
        "key": string("The name of the header or cookie.", update=True),
        "value": string("What it is compared with.", required=True, update=True),
        "invert": boolean("Matches the requests that fail the test.", default=False, update=True),
        "admin_state_up": base.ADMIN_STATE_UP,
    }
    apart = (parent,)
    cleared = {"key": None}

    def check(self, props: Props) -> Iterable[Fault]:
        if props["type"] in ("HEADER", "COOKIE") and "key" not in props:
            yield Fault("The types HEADER and COOKIE need the property key.", ("type",))
