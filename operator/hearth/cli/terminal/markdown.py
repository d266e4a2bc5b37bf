"""Forecasts as a comment for a pull request.

Whatever a template or a cloud wrote stands inside a code block, where it can be neither markup nor a mention.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from hearth.cli.terminal.changes import DIFF_INDENT, Entry, Weight, Wording, summary
from hearth.cli.terminal.output import one_line
from hearth.query.plan.causes import Causes
from hearth.query.plan.forecast import Forecast
from hearth.query.wording import counted

# GitHub takes 65,536 characters. The rest is for the last line, and for what a job adds.
_ROOM = 60_000
_MOST_ROWS = 50
_LONGEST_HEADLINE = 2000
_FENCE = "```"
_DIFF_LINE = re.compile(rf"^{DIFF_INDENT}([-+])")


def markdown(forecasts: Sequence[Forecast]) -> str:
    """What does not fit is left out, the least grave first, and the last line says so."""
    causes, top = Causes(forecasts), "\n".join(_overview(forecasts))
    entries = [
        (number, entry)
        for number, found in enumerate(forecasts)
        for entry in _entries(found, Wording(found, causes))
    ]
    openings = [f"\n\n### {_name(found)}\n\n{_FENCE}diff" for found in forecasts]
    # By the entry's place, with whether it is the details. Every headline comes before any details.
    pieces = {(at, False): [_headline(entry)] for at, (_, entry) in enumerate(entries)}
    pieces |= {(at, True): list(entry.details) for at, (_, entry) in enumerate(entries) if entry.details}
    kept: defaultdict[int, dict[tuple[int, bool], str]] = defaultdict(dict)
    room, left_out = _ROOM - len(top.encode()), 0
    for at, details in sorted(pieces, key=lambda key: _rank(entries[key[0]][1].weight, details=key[1])):
        number, text = entries[at][0], "".join(f"\n{_fenced(line)}" for line in pieces[at, details])
        size = len(text.encode()) + (0 if kept[number] else len(openings[number]) + len(_FENCE) + 1)
        if size <= room and (not details or (at, False) in kept[number]):
            kept[number][at, details], room = text, room - size
        else:
            left_out += len(pieces[at, details])
    blocks = (
        openings[number] + "".join(text for _, text in sorted(texts.items())) + f"\n{_FENCE}"
        for number, texts in sorted(kept.items())
        if texts
    )
    rest = f"\n\n**This is cut short by {counted(left_out, 'line')}.** Without `-o markdown`, all are shown."
    return top + "".join(blocks) + rest * bool(left_out)


def _rank(weight: Weight, *, details: bool) -> tuple[bool, bool, Weight]:
    """Even the details of other changes matter more than a long list of new resources."""
    return weight is Weight.ADDITION, details, weight


def _entries(found: Forecast, wording: Wording) -> Iterator[Entry]:
    if found.has_changes or found.error or found.check.drift or found.warnings or found.waits:
        yield from wording.drift()
        yield from wording.changes()
        weight = Weight.VERDICT if _alarms(found) else Weight.CHANGE
        yield from (Entry(weight, line) for line in wording.verdict())
        yield from (Entry(Weight.VERDICT, one_line(f"Warning: {text}")) for text in found.warnings)


def _overview(forecasts: Sequence[Forecast]) -> Iterator[str]:
    yield from ("## Hearth plan", "", "| Stack | Plan | Take note |", "|---|---|---|")
    rows = forecasts
    if len(rows) > _MOST_ROWS:
        rows = sorted(rows, key=lambda found: (not _alarms(found), not found.has_changes))[:_MOST_ROWS]
    for found in rows:
        plan = "None" if found.error else summary(found) if found.has_changes else "No changes"
        yield f"| {_name(found)} | {plan} | {', '.join(_alarms(found))} |"
    if len(forecasts) > len(rows):
        yield f"| and {len(forecasts) - len(rows)} more | | |"


def _alarms(found: Forecast) -> list[str]:
    changes = found.outlook.plan.changes
    alarms = {
        "**cannot be planned**": found.error,
        f"**breaks {counted(len(found.breaks), 'other Stack')}**": found.breaks,
        "**loses data**": any(change.loses_data for change in changes),
        "interrupts service": any(change.interrupts for change in changes),
        "waits for approval": found.outlook.awaits_approval,
        "is approved": found.needs_approval and not found.outlook.awaits_approval,
        "waits": found.waits and not found.outlook.awaits_approval,
        "follows another Stack": found.follows,
    }
    return [words for words, holds in alarms.items() if holds]


def _name(found: Forecast) -> str:
    """One that the API server would refuse gets this far too."""
    return "`" + re.sub(r"[^a-zA-Z0-9./-]", "?", f"{found.namespace[:63]}/{found.name[:253]}") + "`"


def _headline(entry: Entry) -> str:
    """Its end says what is lost, so an outsized name gives way."""
    text, half = entry.headline, _LONGEST_HEADLINE // 2
    return text if len(text) <= _LONGEST_HEADLINE else f"{text[:half]}…{text[-half:]}"


def _fenced(line: str) -> str:
    """A diff is coloured by its first column. No text may look like the end of the block."""
    return _DIFF_LINE.sub(rf"\1{DIFF_INDENT}", line).replace(_FENCE, r"``\x60")
