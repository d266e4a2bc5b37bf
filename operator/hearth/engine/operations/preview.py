"""The engine's own planner, run on a copy of a ledger that is never written back."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from hearth.cloud.errors import CloudError
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import Apply, Host
from hearth.engine.model.report import Drift, Plan
from hearth.engine.operations.attempt import Attempt, Foundation
from hearth.engine.operations.base import Progress
from hearth.engine.operations.check import Checking
from hearth.engine.plan.approval import Approvals
from hearth.engine.plan.drift import Findings
from hearth.engine.plan.keeping import note_what_to_keep
from hearth.engine.plan.planner import Planner
from hearth.engine.runtime.waits import Subject, explain
from hearth.resources.core.outcomes import Blocked, Reason, Waiting
from hearth.template.data.errors import TemplateError
from hearth.template.library import Library


class Nowhere:
    """The store of a ledger that is never written."""

    async def write(self, index: int, data: bytes) -> None:
        return


@dataclass
class DriftLook:
    """A look for drift, whose results `preview` fills in. With `repair`, the plan undoes what is found."""

    repair: bool = False
    drift: Sequence[Drift] = ()
    error: str = ""


async def preview(
    stored: Mapping[int, bytes], host: Host, goal: Apply, check: DriftLook | None = None
) -> Plan:
    """What applying `goal` would do. `stored` is empty for a new Stack. Raises `Blocked`."""
    store, rng, limits = Nowhere(), host.random, host.limits
    ledger = Ledger.open(store, stored, rng, limits) if stored else Ledger.new(store, rng, limits=limits)
    attempt, progress = Attempt(Foundation(ledger, host), goal), Progress()
    contexts = attempt.contexts
    try:
        library = Library(goal.bundle, host.limits, masker=contexts.redact)
        if check:
            await Checking(attempt, goal, progress).run()
        found = progress.findings or Findings()
        mended = found if check and check.repair else Findings()
        for record in filter(None, map(ledger.get, mended.gone)):
            lifecycle.vanish(record)
        planner = Planner(contexts, goal, mended.differences, _once)
        await planner.plan(library, (await contexts.login()).identity)
        note_what_to_keep(ledger, planner.items)
        if check:
            check.drift = found.describe(ledger, contexts.redact)
            check.error = contexts.redact(str(found.failure or ""))
        return Approvals(planner).plan()
    except (Blocked, CloudError, TemplateError) as error:
        blocked = explain(error)
        raise Blocked(blocked.reason, contexts.redact(str(blocked))) from None
    finally:
        ledger.close()


async def _once(subject: Subject, question: Callable[[], Awaitable[None]]) -> None:
    try:
        await question()
    except (Blocked, Waiting) as error:
        reason = error.reason if isinstance(error, Blocked) else Reason.PROGRESSING
        raise Blocked(reason, f"{subject.path}: {error}" if subject.path else str(error)) from None
