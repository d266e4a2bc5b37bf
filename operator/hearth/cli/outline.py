"""A Stack's resources in the order and nesting in which `tree` and `graph` show them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hearth.cli.view import View
from hearth.engine.ledger import parent_path
from hearth.engine.record import Record, State
from hearth.engine.waits import PLAIN
from hearth.kube.summaries import timestamp

BLOCKED = "blocked"
QUEUED = "queued"
"""It is to be deleted, once what needs it has gone."""


@dataclass(eq=False)
class Item:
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
    members: list["Item"] = field(default_factory=list)

    def walk(self) -> Iterator["Item"]:
        """Everything below it."""
        for member in self.members:
            yield member
            yield from member.walk()


def outline(view: View) -> Item:
    """The root, which stands for the Stack."""
    view.require_ledger()
    root = Item("", "", "")
    items = {record.id: _item(view, record) for record in view.records}
    newest: dict[str, Item] = {item.path: item for item in items.values() if item.note != "surplus copy"}
    for item in items.values():
        if newest.get(item.path, item) is not item:
            item.note = item.note or "old copy"
    listed = list(items.values())
    for blocker in view.stack.status.get("blockers", ()) if view.stack and view.owned else ():
        if (path := blocker.get("path")) and blocker["reason"] not in PLAIN:
            here = [item for item in listed if item.path == path]
            found = next((item for item in here if item.id == blocker.get("id")), newest.get(path))
            if found is None:  # It failed before it had a record.
                found = newest[path] = Item(path, blocker.get("type", ""), BLOCKED)
                listed.append(found)
            found.state, found.since = BLOCKED, blocker["since"]
            found.reason, found.message = blocker["reason"], blocker["message"]

    for item in listed:
        # What it lies in may have no record yet, or none any more: a port outlasts its server.
        above = parent_path(item.path)
        while above and above not in newest:
            above = parent_path(above)
        owner = items.get(item.record.owner) if item.record else None
        item.name = item.path.removeprefix(f"{above}/")
        (owner or newest.get(above, root)).members.append(item)
    _settle(root)
    return root


def _item(view: View, record: Record) -> Item:
    state = QUEUED if view.deleting and record.state not in (State.DELETING, State.SETTLING) else record.state
    item = Item(record.path, record.type, str(state), view.shown_id(record), record=record)
    item.since = timestamp(record.changed_at)
    if record.copy_of:
        item.note = "surplus copy"
    elif record.vanished:
        item.note = "gone from the cloud"
    elif record.policy != "Delete":
        item.note = record.policy.lower()
    if wait := record.wait:
        item.reason, item.message = wait.reason.value, wait.message
        if wait.reason not in PLAIN:
            item.state, item.since = BLOCKED, timestamp(wait.since)
    return item


def _settle(item: Item) -> None:
    """A nested stack has no state of its own: it is blocked, or at work, while something inside it is."""
    item.members.sort(key=lambda member: _natural(member.name))
    for member in item.members:
        _settle(member)
    if item.record is None or item.record.container:
        states = {member.state for member in item.members}
        if BLOCKED in states:
            item.state = BLOCKED
        elif item.state == QUEUED and State.DELETING in states:
            item.state = State.DELETING.value


def _natural(name: str) -> list[tuple[int, str]]:
    """So that member 10 follows member 9."""
    return [(len(part) if part.isdecimal() else 0, part) for part in re.split(r"(\d+)", name)]
