"""Decides whether a Stack lets go of an object that another Stack must delete before it can make the new one.

That Stack's status names the holders. Nothing lets go unless all of them can be expected to.
"""

import json
from collections.abc import Iterable, Iterator, Sequence

from hearth.cloud.wire import Json
from hearth.engine.ledger import codec
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.goals import Approval, Loan
from hearth.engine.model.record import Head, Record
from hearth.engine.plan.policy import ApprovalPolicy
from hearth.engine.runtime.holding import letting_go
from hearth.engine.runtime.links import references
from hearth.kube import processor
from hearth.kube.ledgers.secrets import Notes, read_ledger
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack
from hearth.kube.sources.dependencies import Dependency, held_blockers, read_dependency
from hearth.kube.sources.uses import secret_key
from hearth.resources.catalog import find_type
from hearth.resources.core.outcomes import Reason


async def loans_to(
    reader: NamespaceReader, name: str, stack: Stack, ledger: Ledger
) -> tuple[Loan, ...] | None:
    """What `stack` lets go of for Stack `name`. None if it is to be applied, which takes back any loan."""
    base = await read_dependency(reader, name)
    if not (base.stack and _is_making_objects(base)):
        return None
    held = held_blockers(base.stack)
    if base.stack.condition("Stalled") and not held:
        return None
    loans = list(_loans(base, held, stack, ledger.head, ledger))
    has_lent = any("" in record.lent.values() for record in ledger)
    is_due = bool(loans) and len(held) == len(base.stack.status["blockers"])
    if not (all(loans) and (is_due or has_lent)):
        return None
    for other in sorted(
        {holder.get("stack", "") for each in held for holder in each["heldBy"]} - {stack.name}
    ):
        if not (other and await _will_let_go(reader, base, held, other)):
            return None
    return tuple(dict.fromkeys(filter(None, loans))) if is_due else ()


def has_delivered(head: Head, revision: str) -> bool:
    """A wait for its own dependants does not put a loan off, since they may be waiting for the taker."""
    return revision in (head.applied_revision, head.published)


def _is_making_objects(base: Dependency) -> bool:
    if not (base.stack and base.head) or base.stack.deleting or base.stack.spec.suspend:
        return False
    awaits_approval = base.stack.condition("Ready").get("reason") == Reason.APPROVAL_REQUIRED
    return not (base.head.complete or base.has_published or awaits_approval)


async def _will_let_go(reader: NamespaceReader, base: Dependency, held: Sequence[Json], name: str) -> bool:
    other = await read_dependency(reader, name)
    if not (other.stack and other.head) or other.stack.deleting or other.stack.spec.suspend:
        return False
    waits = {each["reason"] for each in other.stack.status.get("blockers", ()) if not each.get("path")}
    if waits - {Reason.DEPENDENCY_NOT_READY, Reason.HAS_DEPENDANTS}:
        return False
    if not has_delivered(other.head, other.head.attempted_revision):
        return False
    if not (stored := await read_ledger(reader.kube, reader.namespace, name, reader.limits)):
        return False
    try:
        contents = await processor.read(codec.decode, stored.chunks, reader.limits)
    except LedgerUnreadable:
        return False
    records = (record for chunk in contents.chunks for record in chunk)
    return all(_loans(base, held, other.stack, contents.head, records))


def _loans(
    base: Dependency, held: Sequence[Json], stack: Stack, head: Head, records: Iterable[Record]
) -> Iterator[Loan | None]:
    """None for a holder that may not or cannot let go, or that no output would lead to the new object."""
    notes, policy = Notes.of(head), ApprovalPolicy(stack.spec.approval, stack.spec.approval_rules)
    read = {secret_key(use.output) for use in notes.uses or () if use.stack == base.name}
    outputs = base.head.outputs if base.head else {}
    given = json.dumps(
        [each.value for name, each in outputs.items() if secret_key(name) in read], default=str
    )
    follows = bool(read) or base.name in stack.spec.dependencies
    owned = {record.physical_id: record for record in records if record.physical_id and not record.external}
    for blocker in held:
        object_id = blocker.get("id", "")
        hold = f"{getattr(find_type(blocker.get('type', '')), 'kind', '')}:{object_id}"
        for holder in (each for each in blocker["heldBy"] if each.get("stack") == stack.name):
            links = (owned.get(link.get("id", "")) for link in (holder, holder.get("behind") or {}))
            lender = next((record for record in links if record and letting_go(record, hold)), None)
            approval = policy.at(holder.get("path", ""))
            willing = follows and object_id and approval is not Approval.ALWAYS
            if willing and lender and (object_id in given or object_id not in references(lender)):
                yield Loan(lender.id, hold, approval is Approval.NEVER)
            else:
                yield None
