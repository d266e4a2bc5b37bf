"""Prints what a recovery has matched."""

from collections.abc import Iterator

from hearth.cli.terminal.output import one_line
from hearth.cloud.wire import Json
from hearth.engine.recovery.outcome import Finding, Line, Match

_HEADINGS = {
    Finding.MATCHED: "Found in the cloud:",
    Finding.OLD_COPY: "Left by an unfinished replacement. They are deleted only after approval:",
    Finding.UNPLACED: "Not in the template. They are deleted only after approval, or with the Stack:",
    Finding.ASSUMED: "Without a cloud object, and taken to have been complete:",
    Finding.MISSING: "Not found, and so to be created:",
    Finding.GONE: "In the ledger, and no longer in the cloud:",
    Finding.AMBIGUOUS: "Ambiguous:",
}
_WIDEST_COLUMN = 40


def match_lines(match: Match) -> Iterator[str]:
    yield f"Ledger {match.ledger}"
    widths = [
        min(max((len(one_line(getattr(line, column))) for line in match.lines), default=0), _WIDEST_COLUMN)
        for column in ("path", "type")
    ]
    for finding, heading in _HEADINGS.items():
        if lines := match.of(finding):
            yield f"\n{heading}"
        for line in lines:
            path, kind = one_line(line.path).ljust(widths[0]), one_line(line.type).ljust(widths[1])
            yield f"  {path}  {kind}  {one_line(_details(line))}".rstrip()
    if lost := [line for line in match.lines if line.lost]:
        yield "\nCannot be recovered. Nothing is replaced on that account without approval:"
        yield from (f"  {one_line(line.path)}: {line.lost}" for line in lost)
        yield "If you still have such a value, give it back through spec.adoptFrom."


def _details(line: Line) -> str:
    if line.candidates:
        return f"may be {' or '.join(line.candidates)}"
    remarks = [f"by {line.by}" * bool(line.by), f"differs in {', '.join(line.differs)}" * bool(line.differs)]
    remarks += [f"named {line.name}"] if line.name and line.finding is Finding.UNPLACED else []
    return f"{line.id} ({'; '.join(filter(None, remarks))})" if any(remarks) else line.id


def as_json(match: Match) -> Json:
    resources = [
        {
            "path": line.path,
            "type": line.type,
            "finding": line.finding.value,
            "id": line.id or None,
            "name": line.name or None,
            "by": line.by or None,
            "differs": line.differs,
            "lost": line.lost or None,
            "candidates": line.candidates,
        }
        for line in match.lines
    ]
    return {"ledger": match.ledger, "resources": resources, "unchecked": match.unchecked}
