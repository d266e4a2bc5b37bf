"""A plan in words, from `status.plan`."""

from hearth.cloud.wire import Json
from hearth.engine.model.report import Action

_KINDS = ("create", "update", "replace", "delete")


def totals(plan: Json) -> str:
    return ", ".join(f"{plan.get(kind, 0)} to {kind}" for kind in _KINDS)


def summary_lines(plan: Json) -> list[str]:
    """From `status.plan`, which lists what needs approval first."""
    lines = []
    for change in plan.get("changes", ()):
        cause = f", forced by {', '.join(change['forcedBy'])}" if change.get("forcedBy") else ""
        if change["action"] == Action.UPDATE and change.get("properties"):
            cause = f", changing {', '.join(change['properties'])}"
        note = f", {change['note']}" if change.get("note") else ""
        verb = f"may {change['action']}" if change.get("uncertain") else change["action"]
        loss = f": {data_loss(change.get('loses', ''))}" if change.get("losesData") else ""
        lines.append(f"{verb} {change['path']} ({change.get('type', '')}){cause}{note}{loss}")
    unlisted = sum(plan.get(kind, 0) for kind in _KINDS) - len(lines)
    return [*lines, *([f"and {unlisted} more"] if unlisted > 0 else [])]


def data_loss(loses: str) -> str:
    return "LOSES DATA" if loses in ("", "its data") else f"LOSES DATA ({loses})"
