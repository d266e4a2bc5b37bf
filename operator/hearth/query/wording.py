"""English that several commands print: counts, times, and a plan from `status.plan`."""

from hearth.cloud.wire import Json

_ACTIONS = ("create", "update", "replace", "delete")
_RARER_ACTIONS = ("adopt", "use", "move", "release")
_UNITS = (("d", 86400), ("h", 3600), ("m", 60), ("s", 1))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def duration(seconds: float) -> str:
    """In its two largest units, such as `3m20s`."""
    rest = max(int(seconds), 0)
    parts: list[str] = []
    for unit, length in _UNITS:
        number, rest = divmod(rest, length)
        if number or parts:
            parts.append(f"{number}{unit}" if number else "")
    return "".join(parts[:2]) or "0s"


def totals(plan: Json) -> str:
    kinds = (*_ACTIONS, *filter(plan.get, _RARER_ACTIONS))
    return ", ".join(f"{plan.get(kind, 0)} to {kind}" for kind in kinds)


def route(move: Json) -> str:
    """Of an entry such as those of `spec.moves`."""
    source = f"{move.get('from')}" + f" of Stack {move.get('fromStack')}" * ("fromStack" in move)
    return f"{source} to {move.get('to')}" + f" of Stack {move.get('toStack')}" * ("toStack" in move)


def summary_lines(plan: Json) -> list[str]:
    """From `status.plan`, which lists what needs approval first."""
    lines = []
    for change in plan.get("changes", ()):
        cause = f", forced by {', '.join(change['forcedBy'])}" if change.get("forcedBy") else ""
        if change.get("causedBy"):
            cause += f" (new with {', '.join(change['causedBy'])})"
        if change["action"] == "update" and change.get("properties"):
            cause = f", changing {', '.join(change['properties'])}"
        note = f", {change['note']}" if change.get("note") else ""
        verb = f"may {change['action']}" if change.get("uncertain") else change["action"]
        loss = f": {data_loss(change.get('loses', ''))}" if change.get("losesData") else ""
        what = route(change["move"]) if change.get("move") else change["path"]
        stops = "".join(f"; {each.get('path')} {each.get('what')}" for each in change.get("interrupts", ()))
        lines.append(f"{verb} {what} ({change.get('type', '')}){cause}{note}{loss}{stops}")
    unlisted = sum(plan.get(kind, 0) for kind in (*_ACTIONS, *_RARER_ACTIONS)) - len(lines)
    advice = [
        f"an entry of spec.moves from {route(move)} would keep it" for move in plan.get("suggestedMoves", ())
    ]
    return [*lines, *([f"and {unlisted} more"] if unlisted > 0 else []), *advice]


def data_loss(loses: str) -> str:
    return "LOSES DATA" if loses in ("", "its data") else f"LOSES DATA ({loses})"
