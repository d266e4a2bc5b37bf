"""A Stack's past: the revisions that it keeps, and its log."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from hearth.engine.model.history import History, Revision
from hearth.engine.operations.rollback import why_not
from hearth.kube.client.errors import KubeError, KubeRefusal
from hearth.kube.ledgers.annex import Annex, SecretArchive
from hearth.kube.ledgers.log import Entry, decode_log, log_part
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.sources.texts import read_texts
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.view import View, views_of
from hearth.resources.core.outcomes import Blocked
from hearth.template.files.bundle import Bundle


@dataclass(frozen=True)
class KeptRevision:
    """`current` marks the one that was last complete, by an update or by a rollback."""

    number: int
    digest: str
    state: str
    current: bool
    started_at: float
    completed_at: float
    cause: str


def revisions(view: View) -> list[KeptRevision]:
    """The oldest first."""
    view.require_ledger()
    history = view.head.history if view.head else History()
    return [
        KeptRevision(
            each.number,
            each.digest,
            _state(view, history, each),
            each.number == history.in_place,
            each.started_at,
            each.completed_at,
            view.redact(each.cause),
        )
        for each in history.revisions
    ]


async def rollback_target(view: View, number: int | None) -> int:
    """By default the last complete revision, or if the Stack is at that, the complete one before it."""
    view.require_own()
    if view.deleting:
        raise UserError(f"Stack {view.name} is being deleted.")
    if not (head := view.head) or not (history := head.history).revisions:
        raise UserError(f"Stack {view.name} has no history yet. See: {view.hearth('why')}")
    if number is None:
        arrived = history.rollback.done if history.rollback else history.delivered
        unfinished = not arrived and history.in_place != history.revisions[-1].number
        last = history.in_place if unfinished else history.in_place - 1
        if not (
            earlier := [
                each.number for each in history.revisions if each.completed_at and each.number <= last
            ]
        ):
            raise UserError(
                f"Stack {view.name} keeps no complete revision to go back to. See: {view.hearth('history')}"
            )
        number = earlier[-1]
    if refusal := why_not(head, number):
        raise UserError(refusal)
    revision = history.find(number)
    if revision is history.revisions[-1] and not history.rollback:
        raise UserError(f"Revision {number} is the one that the spec of Stack {view.name} asks for.")
    if revision and not await SecretArchive(_annex(view), view.cluster.limits).get(revision.key):
        raise UserError(f"The inputs of revision {number} are missing or damaged.")
    return number


async def events(view: View, *, after: int = 0, inside: str = "") -> Sequence[Entry]:
    """The entries whose id is above `after`, the oldest first. `inside` is the path of a resource."""
    data, _ = await _annex(view).read(log_part(view.ledger_id)) if view.ledger_id else (b"", {})
    entries = (entry for entry in decode_log(data) if entry.id > after)
    return [entry for entry in entries if not inside or f"{entry.path}/".startswith(f"{inside}/")]


async def follow_events(
    cluster: ClusterAccess, name: str, interval: float, inside: str = ""
) -> AsyncIterator[Entry]:
    """All that is logged, and then each new entry until the Stack is gone."""
    latest: dict[str, int] = {}
    async for view in views_of(cluster, name, interval):
        if view is None:
            return
        try:
            entries = await events(view, after=latest.get(view.ledger_id, 0), inside=inside)
        except KubeRefusal:
            raise
        except KubeError:
            continue
        for entry in entries:
            latest[view.ledger_id] = entry.id
            yield entry


async def inputs_in_force(view: View) -> Bundle | None:
    """Those that the Stack works toward: the spec's, or after a rollback the earlier ones."""
    cluster, spec = view.cluster, view.stack.spec if view.stack else None
    history = view.head.history if view.head else History()
    if history.rollback or not (spec and spec.heat_api):
        revision = (
            history.find(history.rollback.to) if history.rollback else next(reversed(history.revisions), None)
        )
        if revision and (inputs := await SecretArchive(_annex(view), cluster.limits).get(revision.key)):
            return inputs.bundle
    with suppress(Blocked):
        if spec:
            bundle = await read_texts(spec, NamespaceReader(cluster.kube, cluster.namespace, cluster.limits))
            return replace(bundle, parameters={**bundle.parameters, **spec.parameters})
    return None


def _annex(view: View) -> Annex:
    return Annex(view.cluster.kube, view.namespace, view.name, view.ledger_id)


def _state(view: View, history: History, revision: Revision) -> str:
    if revision.completed_at:
        return "Complete"
    if revision is history.revisions[-1] and not history.rollback:
        stalled = view.stack and view.stack.condition("Stalled").get("status") == "True"
        return "Failed" if stalled else "InProgress"
    return "RolledBack" if revision.cause else "Superseded"
