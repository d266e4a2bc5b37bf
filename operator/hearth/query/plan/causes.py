"""Why a property gets a new value: the chain of changes that leads to it, also through other Stacks."""

from collections.abc import Iterable

from hearth.engine.model.report import Action
from hearth.engine.plan.certainty import FOREIGN
from hearth.query.plan.forecast import Forecast

_MOST_LINKS = 8
_FATES = {
    Action.CREATE: "created",
    Action.UPDATE: "updated",
    Action.REBUILD: "rebuilt",
    Action.REPLACE: "replaced",
    Action.ADOPT: "adopted",
    Action.USE: "another object",
}


class Causes:
    def __init__(self, forecasts: Iterable[Forecast]) -> None:
        self._changes = {
            (found.namespace, found.name, change.path): change
            for found in forecasts
            for change in found.outlook.plan.changes
            if change.action in _FATES
        }

    def chain(self, found: Forecast, cause: str) -> str:
        """Such as `subnet is replaced, because its cidr changes`."""
        links, stack = [], found.name
        while cause:
            if cause.startswith(FOREIGN):
                stack, _, cause = cause.removeprefix(FOREIGN).partition("/")
            subject = cause if stack == found.name else f"{cause} of Stack {stack}"
            change = self._changes.get((found.namespace, stack, cause))
            if change is None:
                links.append(f"{subject} changes")
                break
            links.append(f"{subject} {'is' if change.certain else 'may be'} {_FATES[change.action]}")
            if (
                change.action not in (Action.UPDATE, Action.REBUILD, Action.REPLACE)
                or len(links) >= _MOST_LINKS
            ):
                break
            decisive = [each for each in change.properties if each.forces] or change.properties
            if own := [each.name for each in decisive if not each.causes]:
                links.append(f"its {' and '.join(own)} {'changes' if len(own) == 1 else 'change'}")
            elif not decisive and change.note:
                links.append(change.note)
            cause = decisive[0].causes[0] if decisive and not own else ""
        return ", because ".join(links)
