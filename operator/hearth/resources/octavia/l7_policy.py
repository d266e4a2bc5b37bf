from collections.abc import Iterable

from hearth.cloud.services.octavia import L7_POLICIES
from hearth.resources.api import Fault, Json
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.context import Context, Peer, Peers, Resource
from hearth.resources.core.schema import Attribute, Props, known, number, string
from hearth.resources.octavia import base
from hearth.resources.octavia.child import ChildType
from hearth.resources.octavia.l7_order import next_move, place
from hearth.resources.octavia.objects import STATUS

_TARGETS = {"redirect_pool": "REDIRECT_TO_POOL", "redirect_url": "REDIRECT_TO_URL"}
_OUTCOME = {"action", *_TARGETS}
_IN_ORDER = "in_order"
_MOVED = "moved"


class L7Policy(ChildType):
    name = "OS::Octavia::L7Policy"
    summary = "What a listener does with the requests that match all of the policy's rules."
    collection = L7_POLICIES
    kind = "l7_policy"
    quota = "l7policy"
    properties = {
        **base.COMMON,
        "description": string(base.DESCRIPTION.doc, update=True),
        "listener": string("Its listener.", required=True, refers="listener"),
        "action": string("What is done.", required=True, allowed=("REJECT", *_TARGETS.values()), update=True),
        "redirect_pool": string("The pool, for REDIRECT_TO_POOL.", refers="pool", update=True),
        "redirect_url": string("The URL, for REDIRECT_TO_URL.", update=True),
        "position": number(
            "Its place among the listener's policies, lowest first. Gaps are allowed. By default last.",
            minimum=1,
            update=True,
        ),
    }
    attributes = {"rules": Attribute("Its rules, each a map with an id.")}
    apart = ("position",)
    cleared = {"description": ""}

    def check(self, props: Props) -> Iterable[Fault]:
        action = known(props, "action")
        for name, needed_by in _TARGETS.items():
            if action == needed_by and name not in props:
                yield Fault(f"The action {needed_by} needs the property {name}.", ("action",))
            elif action and action != needed_by and known(props, name):
                yield Fault(f"Property {name} goes only with the action {needed_by}.", (name,))

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        """Those that are made in their order need no move afterwards."""
        others = peers.naming(self.name, "listener", props["listener"])
        return peers.before(others, _place_of, place(props))

    def request(self, ctx: Context) -> Json:
        whole = {"position": int(ctx.props["position"])} if "position" in ctx.props else {}
        return super().request(ctx) | whole

    def together(self, names: set[str]) -> set[str]:
        return names | _OUTCOME if names & _OUTCOME else names

    async def prepare(self, ctx: Context) -> None:
        ctx.data.pop(_IN_ORDER, None)
        await super().prepare(ctx)

    async def finish(self, ctx: Context, found: Json) -> None:
        # Octavia numbers a policy at once, so this look overlaps the provider's work.
        if "position" in ctx.props and found[STATUS] != "ERROR" and not ctx.data.get(_IN_ORDER):
            await self._arrange(ctx)
            ctx.data[_IN_ORDER] = True
        await super().finish(ctx, found)

    async def update(self, ctx: Context, found: Json) -> None:
        await super().update(ctx, found)
        if "position" in ctx.changed:
            await self._arrange(ctx)

    async def _arrange(self, ctx: Context) -> None:
        attempts, move = Attempts(ctx, "move"), await next_move(ctx)
        if move and list(move) == ctx.data.get(_MOVED):
            attempts.block_if_failing("Octavia accepts a policy's new position, and keeps the old one.")
        else:
            attempts.end()
            ctx.data.pop(_MOVED, None)
        if move:
            turns = await self.turns(ctx)
            await turns.take()
            with turns.changing():
                await L7_POLICIES.update(ctx.cloud, move.policy_id, {"position": move.position})
            ctx.data[_MOVED] = list(move)
            attempts.sent("Octavia is putting the listener's policies in order.")


def _place_of(policy: Resource) -> float:
    return place(policy.props)
