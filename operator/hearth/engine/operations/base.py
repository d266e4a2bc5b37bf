"""What every operation has in common."""

import importlib
import pkgutil
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar

from hearth.engine import operations
from hearth.engine.model.goals import Goal
from hearth.engine.model.record import Head
from hearth.engine.model.report import Plan, Verb
from hearth.engine.operations.attempt import Attempt
from hearth.engine.plan.drift import Findings
from hearth.template.library import Library

G = TypeVar("G", bound=Goal)


@dataclass
class Progress:
    """What operations keep from one attempt to the next, for the report and for each other."""

    library: Library | None = None
    plan: Plan | None = None
    """While it waits for approval."""
    planning: bool = False
    warned: str = ""
    """The revision whose template's warnings have been told."""
    findings: Findings | None = None
    repair: Findings | None = None
    """The findings that the next plan is to mend."""
    repairing: bool = False
    """The last goal asked for drift to be repaired."""
    checked_at: float | None = None
    checks: int = 0


class Operation(Generic[G]):
    """A subclass that names a `goal_type` is run for each goal of that type."""

    goal_type: ClassVar[type[Goal] | None] = None
    verb: ClassVar[Verb | None] = None
    """The first word of the Stack's phase. Without one, it is that of the create or the update."""

    def __init__(self, attempt: Attempt, goal: G, progress: Progress) -> None:
        self.attempt, self.goal, self.progress = attempt, goal, progress
        self.ledger, self.head, self.host = attempt.ledger, attempt.ledger.head, attempt.host

    async def run(self) -> None:
        """Works toward the goal from whatever the ledger holds, since any attempt may be cut short."""
        raise NotImplementedError

    @classmethod
    def is_complete(cls, goal: G, head: Head) -> bool:
        return False


def operation_for(goal: Goal) -> type[Operation[Any]]:
    _import_all()
    return next(each for each in Operation.__subclasses__() if each.goal_type is type(goal))


@cache
def _import_all() -> None:
    for module in pkgutil.iter_modules(operations.__path__, f"{operations.__name__}."):
        importlib.import_module(module.name)
