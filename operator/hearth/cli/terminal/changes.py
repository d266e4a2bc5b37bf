"""A Stack's forecast as lines of text, which the terminal and Markdown share."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from hearth.cli.terminal.diffs import diff, inline, is_brief
from hearth.cli.terminal.output import one_line
from hearth.engine.model.report import Action, Change
from hearth.engine.plan.foresight import OutputChange
from hearth.engine.plan.policies import PolicyChange
from hearth.kube import names
from hearth.kube.status import summaries
from hearth.query.drifts import drift_line
from hearth.query.plan.causes import Causes
from hearth.query.plan.forecast import Forecast, Reading
from hearth.query.wording import counted, data_loss, route, totals

DIFF_INDENT = " " * 6
_SIGNS = {
    **dict.fromkeys(("create", "add"), "+"),
    **dict.fromkeys(("adopt", "use", "release"), "="),
    **dict.fromkeys(("update", "change"), "~"),
    **dict.fromkeys(("rebuild", "replace"), "!"),
    **dict.fromkeys(("delete", "remove"), "-"),
    "move": ">",
}


class Weight(IntEnum):
    """Where room is short, the first are kept."""

    VERDICT = 0
    HARM = 1
    REMOVAL = 2
    CHANGE = 3
    ADDITION = 4


@dataclass(frozen=True)
class Entry:
    weight: Weight
    headline: str
    details: Sequence[str] = ()


class Wording:
    """Of one forecast. No line starts with text that a template or a cloud chose."""

    def __init__(self, found: Forecast, causes: Causes) -> None:
        self._found, self._causes = found, causes
        self._diffs: dict[str, str] = {}
        """For a pair of long values, where their diff is shown."""

    def drift(self) -> list[Entry]:
        lines = [f"  {one_line(drift_line(summaries.drift_entry(each)))}" for each in self._found.check.drift]
        return [Entry(Weight.CHANGE, "The cloud differs from what was applied:", lines)] if lines else []

    def changes(self) -> Iterator[Entry]:
        found = self._found
        yield from map(self._policy, found.policies)
        yield from map(self._change, found.outlook.plan.changes)
        readings = defaultdict(list)
        for reading in found.readings:
            readings[reading.output].append(reading)
        for output in found.outlook.output_changes:
            yield self._output(output, readings.pop(output.name, []))
        for name, others in readings.items():
            yield Entry(Weight.HARM, one_line(f"! output {name}"), list(map(_reading, others)))
        if moves := found.suggested_moves:
            entries = [f"    - {inline(summaries.move(moved))}" for moved in moves]
            yield Entry(Weight.HARM, "To keep the objects that are made again, add to spec.moves:", entries)

    def verdict(self) -> Iterator[str]:
        found = self._found
        if found.error:
            first, *rest = found.error.splitlines()
            yield one_line(f"It cannot be planned. {first}")
            yield from (f"    {one_line(line)}" for line in rest)
            return
        if found.has_changes:
            which = found.id or ("for a new Stack" if found.new else "without an id yet")
            yield f"Plan {which}: {summary(found)}."
        elif found.check.drift:
            yield "Applying this leaves the cloud as it is."
        elif found.outlook.new_revision:
            yield f"No changes: Stack {found.name} has new inputs, which change no object, output or policy."
        else:
            yield f"No changes: Stack {found.name} is in place as written."
        if found.needs_approval and not found.outlook.awaits_approval:
            yield f"It is approved already, by the annotation {names.APPROVE}."
        yield from (one_line(f"Once applied, it waits for: {what}") for what in found.waits.values())
        yield from (f"Applying this BREAKS Stack {name}." for name in found.breaks)

    def _change(self, change: Change) -> Entry:
        verb = change.action.value if change.certain else f"may {change.action.value}"
        remarks = [change.note, data_loss(change.loses) * change.loses_data, "needs approval" * change.gated]
        tail = f": {', '.join(filter(None, remarks))}" if any(remarks) else ""
        what = f"{change.type} {change.id}".strip()
        where = route(summaries.move(change.moved)) if change.moved else change.path
        details = [f"    interrupts: {one_line(f'{each.path} {each.what}')}" for each in change.interrupts]
        for each in change.properties:
            values = (each.after,) if change.action is Action.CREATE else (each.before, each.after)
            forces = f"  (forces the {change.action.value})" * each.forces
            first, *rest = self._values(f"{each.name} of {change.path}", *values)
            details += [f"    {one_line(each.name)}:{first}{forces}", *self._because(each.causes), *rest]
        return Entry(
            _weight(change), one_line(f"{_SIGNS[change.action]} {verb} {where} ({what}){tail}"), details
        )

    def _policy(self, policy: PolicyChange) -> Entry:
        name = f"{policy.name} of {policy.path}" if policy.path else policy.name
        first, *rest = self._values(name, policy.before, policy.after)
        return Entry(Weight.REMOVAL, f"~ policy {one_line(name)}:{first}", rest)

    def _output(self, output: OutputChange, readings: Sequence[Reading]) -> Entry:
        sides = {"add": (output.after,), "remove": (output.before,)}.get(output.action)
        first, *rest = self._values(f"output {output.name}", *(sides or (output.before, output.after)))
        if output.action == "remove":
            rest = [
                line.replace("+", "-", 1) if line.startswith(f"{DIFF_INDENT}+") else line for line in rest
            ]
        if output.error:
            first, rest = f" it FAILS. {one_line(output.error)}", []
        verb = output.action if output.certain else f"may {output.action}"
        because = self._because(output.causes if output.action == "change" else ())
        harms = output.error or any(reading.breaks for reading in readings)
        return Entry(
            Weight.HARM if harms else Weight.CHANGE,
            f"{_SIGNS[output.action]} {verb} output {one_line(output.name)}:{first}",
            [*map(_reading, readings), *because, *rest],
        )

    def _because(self, causes: Iterable[str]) -> list[str]:
        return [f"        because {one_line(self._causes.chain(self._found, cause))}" for cause in causes]

    def _values(self, subject: str, *values: Any) -> list[str]:
        """Of a new value, or an old and a new one: the rest of their line, and then any diff."""
        if all(map(is_brief, values)):
            return [" " + " -> ".join(map(inline, values))]
        # The members of a group would each repeat it.
        if (shown := self._diffs.setdefault(json.dumps(values, default=str), subject)) is not subject:
            return [f" as for {one_line(shown)}"]
        return ["", *(DIFF_INDENT + line for line in diff(*(None, *values)[-2:]))]


def summary(found: Forecast) -> str:
    """It holds nothing but Hearth's own words, and numbers."""
    outputs, policies = len(found.outlook.output_changes), len(found.policies)
    also = [
        counted(outputs, "output change") * bool(outputs),
        counted(policies, "policy change") * bool(policies),
    ]
    return "; ".join([totals(summaries.plan(found.outlook.plan)), *filter(None, also)])


def _weight(change: Change) -> Weight:
    if change.gated or change.loses_data:
        return Weight.HARM
    if change.interrupts or change.action in (Action.DELETE, Action.REPLACE, Action.REBUILD, Action.RELEASE):
        return Weight.REMOVAL
    return Weight.ADDITION if change.action is Action.CREATE else Weight.CHANGE


def _reading(reading: Reading) -> str:
    breaks = f": this BREAKS it. {reading.breaks}" * bool(reading.breaks)
    return "    " + one_line(f"read by Stack {reading.stack} for its parameter {reading.parameter}{breaks}")
