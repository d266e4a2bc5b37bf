"""The engine's own planner, run on a copy of a ledger that is never written back."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from hearth.cloud.errors import CloudError
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import Apply, ApprovalRule, Host
from hearth.engine.model.record import StoredOutput
from hearth.engine.model.report import Drift, Plan
from hearth.engine.operations.attempt import Attempt, Foundation
from hearth.engine.operations.base import Progress
from hearth.engine.operations.check import Checking
from hearth.engine.plan.approval import Approvals
from hearth.engine.plan.drift import Findings
from hearth.engine.plan.foresight import Foresight, OutputChange
from hearth.engine.plan.keeping import note_what_to_keep
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.policies import PolicyChange, policy_changes
from hearth.engine.plan.twins import Unpaired
from hearth.engine.plan.undoing import end_rollback
from hearth.engine.runtime.waits import Subject, explain
from hearth.resources.core.outcomes import Blocked, Reason, Waiting
from hearth.template.data.errors import TemplateError
from hearth.template.library import Library
from hearth.text.globs import Globs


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


@dataclass(frozen=True)
class Outlook:
    """All that applying a goal would do. Secrets are masked, except in `outputs`."""

    plan: Plan
    policies: Sequence[PolicyChange]
    output_changes: Sequence[OutputChange]
    outputs: Mapping[str, StoredOutput]
    """As another Stack's plan takes them."""
    awaits_approval: bool
    new_revision: bool
    unpaired: Unpaired | None = None
    """What may have its twin in the plan of another Stack."""
    promised: frozenset[tuple[str, str]] = frozenset()
    withdrawn: frozenset[str] = frozenset()
    """Both as the `Host` of a Stack that comes after it takes them."""
    idle_rules: Sequence[str] = ()
    """The patterns of the approval rules that match nothing."""


def idle_rules(rules: Sequence[ApprovalRule], planner: Planner) -> list[str]:
    """A group without members may be what a rule is for."""
    groups = [node.path for node in planner.graph.nodes.values() if node.inner and not node.members]
    paths = {*planner.items, *(record.path for record in planner.contexts.ledger)}
    patterns = ((rule.path, Globs([rule.path])) for rule in rules if not groups)
    return [text for text, pattern in patterns if all(pattern.first(path) is None for path in paths)]


async def preview(
    stored: Mapping[int, bytes], host: Host, goal: Apply, check: DriftLook | None = None
) -> Plan:
    """What applying `goal` would do to objects. `stored` is empty for a new Stack. Raises `Blocked`."""
    async with _planned(stored, host, goal, check) as planner:
        note_what_to_keep(planner.contexts.ledger, planner.items)
        return Approvals(planner).plan()


async def foresee(
    stored: Mapping[int, bytes], host: Host, goal: Apply, check: DriftLook | None, name: str
) -> Outlook:
    """Like `preview`. `name` is what other Stacks know this one by."""
    async with _planned(stored, host, goal, check) as planner:
        ledger, redact = planner.contexts.ledger, planner.contexts.redact
        changed = policy_changes(planner.items.values())
        policies = [replace(each, path=redact.path(each.path)) for each in changed]
        note_what_to_keep(ledger, planner.items)
        approvals, foresight = Approvals(planner), Foresight(planner)
        foresight.check_immutable()
        plan, outputs = approvals.plan(), ledger.head.outputs
        new_revision = planner.revision != ledger.head.applied_revision
        if plan.changes or new_revision or not ledger.head.complete:  # only an update reads them anew
            outputs = await foresight.outputs(new_ledger=not stored)
        passed_on = {
            key: StoredOutput(foresight.as_seen_from_outside(name, each.value), each.secret, each.error)
            for key, each in outputs.items()
        }
        awaits = any(change.gated for change in plan.changes) and approvals.awaited() is not None
        changes, unpaired = list(foresight.changes(outputs)), Unpaired.of(planner)
        unpaired.pair_with(unpaired)
        wants = (item.want for item in planner.items.values() if not (item.idle or item.want.place))
        named = ((want.type.kind, want.props.get("name")) for want in wants)
        promised = host.promised | {(kind, each) for kind, each in named if kind and isinstance(each, str)}
        outlook = Outlook(plan, policies, changes, passed_on, awaits, new_revision, unpaired, promised)
        idle = idle_rules(goal.approval_rules, planner)
        return replace(outlook, withdrawn=planner.upheavals.going_first(), idle_rules=idle)


@asynccontextmanager
async def _planned(
    stored: Mapping[int, bytes], host: Host, goal: Apply, check: DriftLook | None
) -> AsyncIterator[Planner]:
    async with reading(stored, host, goal) as attempt:
        contexts, ledger, progress = attempt.contexts, attempt.ledger, Progress()
        end_rollback(ledger.head)  # the plan is that of the goal
        library = Library(goal.bundle, host.limits, masker=contexts.redact)
        if check:
            await Checking(attempt, goal, progress).run()
        found = progress.findings or Findings()
        mended = found if check and check.repair else Findings()
        for record in filter(None, map(ledger.get, mended.gone)):
            lifecycle.vanish(record)
        planner = Planner(contexts, goal, mended.differences, _once)
        planner.moves = await attempt.moving.foresee(goal)
        await planner.plan(library, (await contexts.login()).identity)
        if check:
            check.drift = found.describe(ledger, contexts.redact)
            check.error = contexts.redact(str(found.failure or ""))
        yield planner


@asynccontextmanager
async def reading(
    stored: Mapping[int, bytes], host: Host, goal: Apply, ledger_id: str = ""
) -> AsyncIterator[Attempt]:
    """An attempt on a copy of the ledger, or on a new one with this id. Any failure becomes `Blocked`."""
    store, rng, limits = Nowhere(), host.random, host.limits
    if stored:
        ledger = Ledger.open(store, stored, rng, limits)
    else:
        ledger = Ledger.new(store, rng, limits=limits, prefix=ledger_id)
    attempt = Attempt(Foundation(ledger, host), goal)
    try:
        yield attempt
    except (Blocked, CloudError, TemplateError) as error:
        blocked = explain(error)
        raise Blocked(blocked.reason, attempt.contexts.redact(str(blocked))) from None
    finally:
        ledger.close()


async def _once(subject: Subject, question: Callable[[], Awaitable[None]]) -> None:
    try:
        await question()
    except (Blocked, Waiting) as error:
        reason = error.reason if isinstance(error, Blocked) else Reason.PROGRESSING
        message = subject.located(str(error))
        raise Blocked(reason, f"{subject.path}: {message}" if subject.path else message) from None
    except CloudError as error:
        if not subject.place:
            raise
        raise Blocked(explain(error).reason, subject.located(str(error))) from None
