"""Compares the cloud with what was applied. All objects are read at once, so that they share list calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hearth.cloud.markers import marker_of, unmarked
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.record import Policy, Record, Stage
from hearth.engine.model.report import Drift
from hearth.engine.runtime.control import Interrupted, together
from hearth.engine.runtime.waits import explain
from hearth.engine.session import Session, in_cloud
from hearth.engine.steps.ownership import WHY_LEFT, Whose
from hearth.resources.outcomes import Blocked
from hearth.resources.schema import Difference
from hearth.template.values import MASK

MARKER = "marker"


@dataclass
class Findings:
    """By record id. `failure` is why some object could not be compared."""

    differences: dict[str, Sequence[Difference]] = field(default_factory=dict)
    gone: dict[str, None] = field(default_factory=dict)
    failure: Blocked | None = None
    remarks: dict[str, Difference] = field(default_factory=dict, compare=False)
    """What is only reported, and never repaired: a lost marker, or a state such as SHUTOFF."""

    def any(self) -> bool:
        return bool(self.differences or self.gone)

    def describe(self, session: Session) -> list[Drift]:
        def shown(record: Record, name: str, value: Any) -> Any:
            return MASK if name in record.secret or session.redact.found_in(value) else value

        drift = []
        listed = {**self.gone, **self.differences, **self.remarks}
        for record in filter(None, map(session.ledger.get, listed)):
            where = session.redact.path(record.path), record.type, session.redact(record.physical_id)
            drift += [Drift(*where)] if record.id in self.gone else []
            for each in filter(None, (*self.differences.get(record.id, ()), self.remarks.get(record.id))):
                values = (shown(record, each.property, value) for value in (each.expected, each.actual))
                drift.append(Drift(*where, each.property, *values))
        return sorted(drift, key=lambda each: (each.path, each.property))


async def check(session: Session, before: Findings | None) -> Findings:
    """What cannot be read now keeps its earlier finding."""
    findings, before = Findings(), before or Findings()
    taken: list[Record] = []

    async def compare(record: Record) -> None:
        try:
            ctx = await session.enter(record)
            if (found := await ctx.type.read(ctx)) is None:
                findings.gone[record.id] = None
                return
            if (whose := session.ownership.judge(record, found)) in WHY_LEFT:
                actual = marker_of(found)
                findings.remarks[record.id] = Difference(MARKER, ctx.marker.tag, actual and actual.tag)
                taken.extend([record] if whose is Whose.ANOTHERS else [])
            elif ailment := ctx.type.ailment(found):
                findings.remarks[record.id] = ailment
            if differences := await ctx.type.differences(ctx, unmarked(found)):
                findings.differences[record.id] = differences
        except (Interrupted, Fenced):
            raise
        except Exception as error:
            findings.failure = findings.failure or explain(error)
            if record.id in before.remarks:
                findings.remarks[record.id] = before.remarks[record.id]
            if record.id in before.gone:
                findings.gone[record.id] = None
            elif record.id in before.differences:
                findings.differences[record.id] = before.differences[record.id]

    await together(
        compare(record)
        for record in session.ledger
        if record.state is Stage.READY and in_cloud(record) and record.policy is not Policy.EXTERNAL
    )
    for record in taken:
        session.ownership.leave(record, WHY_LEFT[Whose.ANOTHERS])
    return findings
