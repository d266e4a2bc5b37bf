"""Keeps the Stack's L7 policies of one listener in the order of their `position`s.

Octavia numbers policies from 1 without gaps, so a position means something only beside the others: 15 is
second among 10 and 20, though Octavia would put it last. Each policy that is made or moved therefore looks at
the whole order, and the last to look sees every final position.
"""

from itertools import pairwise
from typing import NamedTuple

from hearth.cloud.services.octavia import L7_POLICIES
from hearth.resources.api import Context, Props, marker_of
from hearth.resources.core.schema import known
from hearth.resources.octavia.objects import present


class Move(NamedTuple):
    policy_id: str
    position: int


def place(props: Props) -> float:
    return float(known(props, "position") or "inf")


async def next_move(ctx: Context) -> Move | None:
    """One that brings the order nearer, if any. Others' policies are never moved."""
    listener = ctx.props["listener"]
    listed = await L7_POLICIES.list(ctx.cloud, {"listener_id": listener})
    listed = [each for each in listed if present(each) and each["listener_id"] == listener]
    listed.sort(key=lambda each: each["position"])
    order = [each["id"] for each in listed]
    places = {
        own.id: place(own.props)
        for each in listed
        if (own := ctx.sibling(each["id"]))
        and marker_of(each) == own.marker
        and not ctx.seems_leaving(own.id)
    }
    others = {key: value for key, value in places.items() if key != ctx.id}
    if misplaced := _first_misplaced(others):
        ahead = next(key for key in others if others[key] > others[misplaced])
        return Move(misplaced, order.index(ahead) + 1)
    if ctx.id not in places or not (_first_misplaced(places) or "position" in ctx.changed):
        return None
    # Among others' policies it comes as near to its own number as the Stack's order allows.
    rest, mine = list(enumerate((key for key in order if key != ctx.id), start=1)), places[ctx.id]
    first = 1 + max((at for at, key in rest if others.get(key, mine) < mine), default=0)
    last = min((at for at, key in rest if others.get(key, mine) > mine), default=len(order))
    position = int(min(max(mine, first), last))
    return None if position == order.index(ctx.id) + 1 else Move(ctx.id, position)


def _first_misplaced(places: dict[str, float]) -> str | None:
    return next((later for earlier, later in pairwise(places) if places[later] < places[earlier]), None)
