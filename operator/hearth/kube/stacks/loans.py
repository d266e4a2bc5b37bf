"""Decides whether a Stack lets go of an object that another Stack must delete before it can make the new one.

That Stack's status names the holders. Nothing lets go unless all of them can be expected to.
"""

import json
from collections.abc import Sequence
from functools import cached_property

from hearth.cloud.wire import Json
from hearth.engine.ledger import codec
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.goals import Approval, Loan
from hearth.engine.model.record import Head, Record
from hearth.engine.plan.forfeits import Forfeits, can_go_first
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
from hearth.resources.core.holds import kind_of
from hearth.resources.core.outcomes import Holder, Reason
from hearth.resources.neutron.holders import hold_of

_NO_LEDGER = "its ledger cannot be read"


async def loans_to(
    reader: NamespaceReader, name: str, stack: Stack, ledger: Ledger
) -> tuple[Loan, ...] | None:
    """What `stack` lets go of for Stack `name`. None if it is to be applied, which takes back any loan."""
    base = await read_dependency(reader, name)
    if not (base.stack and _is_making_objects(base)) or ledger.head.sleep.is_dormant:
        return None
    held = held_blockers(base.stack)
    if base.stack.condition("Stalled") and not held:
        return None
    offer = _Offer(base, held, stack, ledger.head, list(ledger))
    has_lent = any("" in record.lent.values() for record in ledger)
    is_due = bool(offer.loans) and len(held) == len(base.stack.status["blockers"])
    if offer.refusals or not (is_due or has_lent):
        return None
    for other in sorted(_holding(held) - {stack.name}):
        if not other or await _refusal(reader, base, held, other):
            return None
    return tuple(dict.fromkeys(offer.loans)) if is_due else ()


async def refusals_to(reader: NamespaceReader, name: str) -> dict[str, str]:
    """Of the Stacks that hold up the replacements of Stack `name`, why each does not let go by itself."""
    base = await read_dependency(reader, name)
    held = held_blockers(base.stack) if base.stack and _is_making_objects(base) else []
    found = {other: await _refusal(reader, base, held, other) for other in sorted(_holding(held) - {""})}
    return {other: refusal for other, refusal in found.items() if refusal}


def has_delivered(head: Head, revision: str) -> bool:
    """A wait for its own dependants does not put a loan off, since they may be waiting for the taker."""
    return revision in (head.applied_revision, head.published)


def _holding(held: Sequence[Json]) -> set[str]:
    """The Stacks' names. An empty one stands for a holder that is no Stack's."""
    return {holder.get("stack", "") for each in held for holder in each["heldBy"]}


def _is_making_objects(base: Dependency) -> bool:
    if not (base.stack and base.head) or base.stack.deleting or base.stack.spec.suspend:
        return False
    awaits_approval = base.stack.condition("Ready").get("reason") == Reason.APPROVAL_REQUIRED
    return not (base.head.complete or base.has_published or awaits_approval)


async def _refusal(reader: NamespaceReader, base: Dependency, held: Sequence[Json], name: str) -> str:
    """Why Stack `name` cannot be expected to let go, or empty."""
    other = await read_dependency(reader, name)
    if not (other.stack and other.head) or other.stack.deleting:
        return "it is gone, or being deleted"
    if other.stack.spec.suspend:
        return "it is suspended"
    if other.head.sleep.is_dormant:
        return "it is hibernating"
    waits = {each["reason"] for each in other.stack.status.get("blockers", ()) if not each.get("path")}
    is_held_up = waits - {Reason.DEPENDENCY_NOT_READY, Reason.HAS_DEPENDANTS}
    if is_held_up or not has_delivered(other.head, other.head.attempted_revision):
        return "it has a change of its own to finish"
    if not (stored := await read_ledger(reader.kube, reader.namespace, name, reader.limits)):
        return _NO_LEDGER
    try:
        contents = await processor.read(codec.decode, stored.chunks, reader.limits)
    except LedgerUnreadable:
        return _NO_LEDGER
    records = [record for chunk in contents.chunks for record in chunk]
    return next(iter(_Offer(base, held, other.stack, contents.head, records).refusals), "")


class _Offer:
    """What one Stack's holders can let go of, and why the others may not or cannot."""

    def __init__(
        self, base: Dependency, held: Sequence[Json], stack: Stack, head: Head, records: Sequence[Record]
    ) -> None:
        self.loans: list[Loan] = []
        self.refusals: list[str] = []
        self._base, self._policy = base.name, ApprovalPolicy(stack.spec.approval, stack.spec.approval_rules)
        read = {secret_key(use.output) for use in Notes.of(head).uses or () if use.stack == base.name}
        outputs = base.head.outputs if base.head else {}
        self._given = json.dumps(
            [each.value for name, each in outputs.items() if secret_key(name) in read], default=str
        )
        self._follows = bool(read) or base.name in stack.spec.dependencies
        self._owned = {each.physical_id: each for each in records if each.physical_id and not each.external}
        self._records, self._unmade = records, {each.former_id for each in records if each.former_id}
        own = [
            (blocker, each)
            for blocker in held
            for each in blocker["heldBy"]
            if each.get("stack") == stack.name
        ]
        for blocker, holder in own:
            if refusal := self._ask(blocker, holder):
                self.refusals.append(refusal)
        for blocker in {blocker.get("id"): blocker for blocker, _ in own}.values():
            self._ask_the_unseen(blocker)

    @cached_property
    def _forfeits(self) -> Forfeits:
        return Forfeits(self._records)

    def _ask(self, blocker: Json, holder: Json) -> str:
        object_id, path = blocker.get("id", ""), holder.get("path", "")
        hold = hold_of(Holder(holder["type"], holder["id"]), _hold_on(blocker)).name
        ids = [link.get("id", "") for link in (holder, holder.get("behind") or {})]
        behind = [self._owned[each] for each in ids if each in self._owned]
        behind += [each for each in self._owned.values() if f"association:{holder['id']}" in each.exclusives]
        if not behind and not self._unmade.isdisjoint(ids):
            return ""  # the blocker is older than the loan
        if not (self._follows and object_id):
            return f"it does not depend on Stack {self._base}"
        if lender := next((each for each in behind if letting_go(each, hold)), None):
            return self._lend(lender, path, object_id, hold, ())
        # What cannot move off a subnet is replaced with it, and may as well go now.
        for record in self._forfeits.with_object(object_id) if kind_of(hold) == "subnet" else ():
            if record in behind or (record.traits.is_link and not references(record).keys().isdisjoint(ids)):
                return self._lend(record, record.path, object_id, hold, self._forfeits.family(record))
        return f"{path} cannot do without the object"

    def _ask_the_unseen(self, blocker: Json) -> None:
        """Octavia reaches a member through a port that the project cannot see."""
        object_id = blocker.get("id", "")
        going = {each for loan in self.loans for each in loan.going}
        for record in self._owned.values() if kind_of(hold := _hold_on(blocker)) == "subnet" else ():
            is_on_it = record.about == object_id and record.id not in going
            if is_on_it and record in self._forfeits.with_object(object_id):
                self._lend(record, record.path, object_id, hold, self._forfeits.family(record))

    def _lend(self, lender: Record, path: str, object_id: str, hold: str, going: Sequence[Record]) -> str:
        if object_id in references(lender) and object_id not in self._given:
            return f"{path} does not take the object's id from an output of Stack {self._base}"
        if (approval := self._policy.at(path)) is Approval.ALWAYS:
            return f"its approval for {path} is Always"
        for record in going:
            if not can_go_first(record):
                return f"{record.path} would have to be deleted, and is retained or cannot be made again"
            if (asked := self._policy.at(record.path)) in (Approval.DESTRUCTIVE, Approval.ALWAYS):
                return f"{record.path} would have to be deleted, and its approval for that is {asked}"
        self.loans.append(Loan(lender.id, hold, approval is Approval.NEVER, tuple(each.id for each in going)))
        return ""


def _hold_on(blocker: Json) -> str:
    return f"{getattr(find_type(blocker.get('type', '')), 'kind', '')}:{blocker.get('id', '')}"
