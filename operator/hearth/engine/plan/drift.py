"""What a drift check has found, and how that is shown."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.record import Record
from hearth.engine.model.report import Drift
from hearth.engine.runtime.redaction import Redactor
from hearth.resources.core.outcomes import Blocked
from hearth.resources.core.schema import Difference
from hearth.template.data.values import MASK

MARKER = "marker"


@dataclass
class Findings:
    """By record id. `failure` is why some object could not be compared."""

    differences: dict[str, Sequence[Difference]] = field(default_factory=dict)
    gone: dict[str, None] = field(default_factory=dict)
    failure: Blocked | None = None
    remarks: dict[str, Difference] = field(default_factory=dict, compare=False)
    """What is only reported, and never repaired: a lost marker, or a state such as SHUTOFF."""
    unrepaired: dict[str, Sequence[Difference]] = field(default_factory=dict, compare=False)
    """The differences that a repair has not cleared. They too are only reported."""

    def any(self) -> bool:
        return bool(self.differences or self.gone)

    def carry_over(self, record_id: str, before: "Findings") -> None:
        """For an object that cannot be read now."""
        if record_id in before.remarks:
            self.remarks[record_id] = before.remarks[record_id]
        if record_id in before.unrepaired:
            self.unrepaired[record_id] = before.unrepaired[record_id]
        if record_id in before.gone:
            self.gone[record_id] = None
        elif record_id in before.differences:
            self.differences[record_id] = before.differences[record_id]

    def describe(self, ledger: Ledger, redact: Redactor) -> list[Drift]:
        def shown(record: Record, name: str, value: Any) -> Any:
            return MASK if name in record.secret or redact.found_in(value) else value

        drift = []
        listed = {**self.gone, **self.differences, **self.remarks, **self.unrepaired}
        for record in filter(None, map(ledger.get, listed)):
            where = redact.path(record.path), record.type, redact(record.physical_id)
            drift += [Drift(*where)] if record.id in self.gone else []
            unrepaired = self.unrepaired.get(record.id, ())
            differences = *self.differences.get(record.id, ()), *unrepaired, self.remarks.get(record.id)
            for each in filter(None, differences):
                expected, actual = (shown(record, each.property, v) for v in (each.expected, each.actual))
                drift.append(Drift(*where, each.property, expected, actual, each in unrepaired))
        return sorted(drift, key=lambda each: (each.path, each.property))
