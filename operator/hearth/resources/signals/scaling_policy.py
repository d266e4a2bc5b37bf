"""Changes a group's size when its URL is called. The size is the group's state, so a reconcile keeps it."""

import math
from collections.abc import Iterable
from typing import Any

from hearth.resources.api import Attribute, Context, Fault, Json, Props, integer, number, string
from hearth.resources.core.base import SHOW, LedgerType, Signals
from hearth.resources.core.outcomes import Blocked, Reason, SignalRefused

_EXACT, _CHANGE, _PERCENT = "exact_capacity", "change_in_capacity", "percent_change_in_capacity"
_NO_GROUP = "Property auto_scaling_group_id must name an OS::Heat::AutoScalingGroup of this Stack."


class ScalingPolicy(LedgerType):
    name = "OS::Heat::ScalingPolicy"
    summary = "A webhook that resizes an AutoScalingGroup."
    properties = {
        "auto_scaling_group_id": string("The group.", required=True),
        "adjustment_type": string(
            "Whether scaling_adjustment is the new size, a number of members to add, or a percentage to add.",
            required=True,
            allowed=(_CHANGE, _EXACT, _PERCENT),
            update=True,
        ),
        "scaling_adjustment": number("The amount. A negative one shrinks.", required=True, update=True),
        "min_adjustment_step": integer("The least change that a percentage makes.", minimum=0, update=True),
        "cooldown": number(
            "Seconds after scaling in which signals are ignored, instead of the group's.", update=True
        ),
    }
    attributes = {
        "signal_url": Attribute("The URL to POST to.", secret=True),
        "alarm_url": Attribute("The same URL.", secret=True),
    }
    hibernates = True

    def check(self, props: Props) -> Iterable[Fault]:
        if "min_adjustment_step" in props and props["adjustment_type"] in (_EXACT, _CHANGE):
            yield Fault(
                f"min_adjustment_step needs the adjustment_type {_PERCENT}.", ("min_adjustment_step",)
            )

    def signals(self, props: Props) -> Signals:
        return Signals.REQUIRED

    async def finish(self, ctx: Context, found: Json) -> None:
        if _group(ctx) is None:
            raise Blocked(Reason.INVALID_TEMPLATE, _NO_GROUP)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        return None if name == SHOW else ctx.signal_url

    def signal(self, ctx: Context, body: Json) -> str:
        # Alertmanager calls the same webhook again when its alerts end.
        if body.get("status") == "resolved":
            return "Ignored: the alert is resolved."
        if ctx.asleep:
            return "Ignored: the Stack is hibernating."
        if (group := _group(ctx)) is None:
            raise SignalRefused(_NO_GROUP)
        if ctx.leaving(group.id) or ctx.leaving(ctx.id):
            return "Ignored: the group or the policy is being deleted."
        state = group.data
        if (left := state.get("cool_until", 0) - ctx.now()) > 0:
            return f"Ignored: {group.path} is cooling down for {math.ceil(left)} s more."
        before, (least, most) = state["size"], state["bounds"]
        size = max(least, min(_adjusted(before, ctx.props), most))
        if size == before:
            return f"{group.path} stays at {size} members."
        cooldown = ctx.props["cooldown"] if "cooldown" in ctx.props else state["cooldown"]
        state.update(size=size, cool_until=ctx.now() + cooldown)
        group.plan_again()
        return f"Scaling {group.path} from {before} to {size} members."


def _group(ctx: Context) -> Context | None:
    group = ctx.sibling(ctx.props["auto_scaling_group_id"])
    return group if group and "bounds" in group.data else None


def _adjusted(size: int, props: Props) -> int:
    amount = props["scaling_adjustment"]
    if props["adjustment_type"] != _PERCENT:
        return int(amount if props["adjustment_type"] == _EXACT else size + amount)
    share = size * amount / 100
    # A share rounds toward zero, but any share at all moves one member.
    members = max(int(abs(share)), 1 if share else 0, props.get("min_adjustment_step", 0))
    return size + int(math.copysign(members, amount))
