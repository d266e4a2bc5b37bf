from collections.abc import Iterable, Sequence

from hearth.cloud.services.octavia import L7_POLICIES
from hearth.resources.api import Fault, Json
from hearth.resources.core.context import Context, Peer, Peers, Resource
from hearth.resources.core.schema import Attribute, Difference, Props, known, number, string
from hearth.resources.octavia import base
from hearth.resources.octavia.child import ChildType

_TARGETS = {"redirect_pool": "REDIRECT_TO_POOL", "redirect_url": "REDIRECT_TO_URL"}
_OUTCOME = {"action", *_TARGETS}


class L7Policy(ChildType):
    name = "OS::Octavia::L7Policy"
    summary = "What a listener does with the requests that match all of the policy's rules."
    collection = L7_POLICIES
    kind = "l7_policy"
    properties = {
        **base.COMMON,
        "description": string(base.DESCRIPTION.doc, update=True),
        "listener": string("Its listener.", required=True, refers="listener"),
        "action": string("What is done.", required=True, allowed=("REJECT", *_TARGETS.values()), update=True),
        "redirect_pool": string("The pool, for REDIRECT_TO_POOL.", refers="pool", update=True),
        "redirect_url": string("The URL, for REDIRECT_TO_URL.", update=True),
        "position": number(
            "Its place among the listener's policies. By default last.", minimum=1, update=True
        ),
    }
    attributes = {"rules": Attribute("Its rules, each a map with an id.")}
    cleared = {"description": ""}

    def check(self, props: Props) -> Iterable[Fault]:
        action = known(props, "action")
        for name, needed_by in _TARGETS.items():
            if action == needed_by and name not in props:
                yield Fault(f"The action {needed_by} needs the property {name}.", ("action",))
            elif action and action != needed_by and known(props, name):
                yield Fault(f"Property {name} goes only with the action {needed_by}.", (name,))

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        """Octavia closes gaps in the positions, so the order comes out right only if they are made in it."""
        others = peers.naming(self.name, "listener", props["listener"])
        return peers.before(others, _place_of, _place(props))

    def wanted(self, props: Props) -> Props:
        whole = {"position": int(props["position"])} if "position" in props else {}
        return super().wanted(props) | whole

    def together(self, names: set[str]) -> set[str]:
        return names | _OUTCOME if names & _OUTCOME else names

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        # Other policies move it, and a position beyond the last is never reached.
        return [each for each in await super().differences(ctx, found) if each.property != "position"]


def _place(props: Props) -> float:
    return float(known(props, "position") or "inf")


def _place_of(policy: Resource) -> float:
    return _place(policy.props)
