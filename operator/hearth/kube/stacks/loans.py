"""Decides whether a Stack lets go of an object that another Stack must delete before it can make the new one.

That Stack's status names the holders. Nothing lets go unless all of them can be expected to.
"""

import json
from collections.abc import Iterator, Mapping, Sequence

from hearth.cloud.wire import Json
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Approval, Loan
from hearth.engine.model.record import Record
from hearth.engine.plan.policy import ApprovalPolicy
from hearth.engine.runtime.holding import letting_go
from hearth.engine.runtime.links import references
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack
from hearth.kube.sources.dependencies import Dependency, held_blockers, read_dependency
from hearth.resources.catalog import find_type
from hearth.resources.core.outcomes import Reason


async def loans_to(
    reader: NamespaceReader, name: str, stack: Stack, ledger: Ledger, values: Mapping[str, object]
) -> tuple[Loan, ...] | None:
    """What `stack` lets go of for Stack `name`, which gave it `values`. None if it is to be applied."""
    base = await read_dependency(reader, name)
    if not (base.stack and _is_making_objects(base)):
        return None
    blockers, held = base.stack.status.get("blockers", ()), held_blockers(base.stack)
    holders = [holder for blocker in held for holder in blocker["heldBy"]]
    if (base.stack.condition("Stalled") and not held) or not await _all_agree(reader, base.stack, holders):
        return None
    loans = list(_loans(stack, ledger, held, json.dumps(values, default=str)))
    if loans and all(loans) and len(held) == len(blockers):
        return tuple(dict.fromkeys(filter(None, loans)))
    return () if any("" in record.lent.values() for record in ledger) and all(loans) else None


def _is_making_objects(base: Dependency) -> bool:
    if not (base.stack and base.head) or base.stack.deleting or base.stack.spec.suspend:
        return False
    awaits_approval = base.stack.condition("Ready").get("reason") == Reason.APPROVAL_REQUIRED
    return not (base.head.complete or base.has_published or awaits_approval)


async def _all_agree(reader: NamespaceReader, base: Stack, holders: Sequence[Json]) -> bool:
    if not all("stack" in holder for holder in holders):
        return False
    for name in sorted({holder["stack"] for holder in holders}):
        other = (await read_dependency(reader, name)).stack
        if other is None or other.deleting or other.spec.suspend:
            return False
        spec, policy = other.spec, ApprovalPolicy(other.spec.approval, other.spec.approval_rules)
        secrets = (source.secret_key_ref.name for source in spec.parameters_from if source.secret_key_ref)
        if base.name not in spec.dependencies and base.spec.outputs_secret_name not in secrets:
            return False
        if any(
            policy.at(each.get("path", "")) is Approval.ALWAYS for each in holders if each["stack"] == name
        ):
            return False
    return True


def _loans(stack: Stack, ledger: Ledger, held: Sequence[Json], given: str) -> Iterator[Loan | None]:
    """None for a holder that cannot let go, or that names the object in a way that no output will update."""
    policy = ApprovalPolicy(stack.spec.approval, stack.spec.approval_rules)
    for blocker in held:
        object_id = blocker.get("id", "")
        hold = f"{getattr(find_type(blocker.get('type', '')), 'kind', '')}:{object_id}"
        for holder in (each for each in blocker["heldBy"] if each["stack"] == stack.name):
            lender = next((record for record in _records(ledger, holder) if letting_go(record, hold)), None)
            if lender and (object_id in given or object_id not in references(lender)):
                yield Loan(lender.id, hold, policy.at(ledger.whole(lender).path) is Approval.NEVER)
            else:
                yield None


def _records(ledger: Ledger, holder: Json) -> Iterator[Record]:
    for link in filter(None, (holder, holder.get("behind"))):
        yield from (record for record in ledger.with_id(link.get("id", "")) if not record.external)
