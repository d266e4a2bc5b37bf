"""A Stack's resources in the order and nesting in which `tree` and `graph` show them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hearth.cloud.wire import Json
from hearth.engine.ledger.ledger import parent_path
from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage
from hearth.engine.runtime.waits import PLAIN
from hearth.kube.status.summaries import timestamp
from hearth.query.drifts import GONE, difference
from hearth.query.view import View

BLOCKED = "blocked"
MISSING = "missing"
DRIFTED = "drifted"
QUEUED = "queued"
"""It is to be deleted, once what needs it has gone."""


@dataclass(eq=False)
class OutlineItem:
    path: str
    type: str
    state: str
    id: str = ""
    since: str = ""
    reason: str = ""
    message: str = ""
    note: str = ""
    record: Record | None = None
    name: str = ""
    members: list["OutlineItem"] = field(default_factory=list)

    def walk(self) -> Iterator["OutlineItem"]:
        """Everything below it."""
        for member in self.members:
            yield member
            yield from member.walk()


def outline(view: View) -> OutlineItem:
    """The root, which stands for the Stack."""
    view.require_ledger()
    root = OutlineItem("", "", "")
    items = {record.id: _item(view, record) for record in view.records}
    newest = {item.path: item for item in items.values() if item.note != "surplus copy"}
    for item in items.values():
        if newest.get(item.path, item) is not item:
            item.note = item.note or "old copy"
    listed = list(items.values())
    status = view.status if view.owned else {}
    for entry in status.get("drift", ()):
        if record := view.record_of(entry):
            _note_drift(items[record.id], entry)
    for blocker in status.get("blockers", ()):
        if (path := blocker.get("path")) and blocker["reason"] not in PLAIN:
            record = view.record_of(blocker)
            found = items[record.id] if record else newest.get(path)
            if found is None:  # It failed before it had a record.
                found = newest[path] = OutlineItem(path, blocker.get("type", ""), BLOCKED)
                listed.append(found)
            found.state, found.since = BLOCKED, blocker["since"]
            found.reason, found.message = blocker["reason"], blocker["message"]

    for item in listed:
        # What it lies in may have no record yet, or none any more: a port outlasts its server.
        above = parent_path(item.path)
        while above and above not in newest:
            above = parent_path(above)
        owner = items.get(item.record.owner) if item.record else None
        item.name = view.redact.path(item.path.removeprefix(f"{above}/"))
        (owner or newest.get(above, root)).members.append(item)
    for item in listed:
        item.path = view.redact.path(item.path)
    _settle(root)
    return root


def _item(view: View, record: Record) -> OutlineItem:
    state = QUEUED if view.deleting and not record.is_going else record.stage
    item = OutlineItem(record.path, view.shown(record).type, str(state), view.shown_id(record), record=record)
    item.since = timestamp(record.changed_at)
    if record.copy_of:
        item.note = "surplus copy"
    elif record.vanished:
        item.note = GONE
        item.state = MISSING if state is Stage.READY else item.state
    elif record.policy != "Delete":
        item.note = record.policy.lower()
    if wait := record.wait:
        item.reason, item.message = wait.reason.value, wait.message
        if wait.reason not in PLAIN:
            item.state, item.since = BLOCKED, timestamp(wait.since)
    return item


def _note_drift(item: OutlineItem, entry: Json) -> None:
    if item.state in (Stage.READY, DRIFTED):
        item.state, item.since = DRIFTED if entry.get("property") else MISSING, ""
        item.message = "; ".join(filter(None, (item.message, difference(entry))))


def _settle(item: OutlineItem) -> None:
    """A nested stack is blocked, at work or drifted while something inside it is."""
    item.members.sort(key=lambda member: _natural(member.name))
    for member in item.members:
        _settle(member)
    if item.record is None or item.record.container:
        states = {member.state for member in item.members}
        if BLOCKED in states:
            item.state = BLOCKED
        elif item.state == QUEUED and Stage.DELETING in states:
            item.state = Stage.DELETING.value
        elif item.state == Stage.READY and states & {MISSING, DRIFTED}:
            item.state = DRIFTED


def _natural(name: str) -> list[tuple[int, str]]:
    """So that member 10 follows member 9."""
    return [(len(part) if part.isdecimal() else 0, part) for part in re.split(r"(\d+)", name)]
