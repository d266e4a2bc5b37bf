"""A Stack's log as Heat's events. An id holds the entry's number, so a marker works even once it is gone."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from msgspec import structs

from hearth.api import phrases
from hearth.api.reading.found import Found, link
from hearth.api.reading.states import INITIAL
from hearth.cloud.wire import Json
from hearth.engine.ledger.ledger import parent_path
from hearth.kube.ledgers.log import Entry
from hearth.kube.status.summaries import timestamp
from hearth.resources.core.outcomes import Reason

_STACK_TYPE = "OS::Heat::Stack"
_DIGITS = 12


@dataclass(frozen=True)
class Happening:
    """`stack` is the one that it is shown in. A nested stack's entry shows both there and in its parent."""

    id: str
    stack: Found
    entry: Entry
    is_own: bool

    @property
    def name(self) -> str:
        return self.stack.name if self.is_own else self.entry.path.rpartition("/")[2]

    @property
    def type(self) -> str:
        return _STACK_TYPE if self.is_own else self.entry.type

    def shown(self, *, with_root: bool) -> Json:
        entry, stack = self.entry, self.stack
        resource = f"{stack.url}/resources/{quote(self.name, safe='')}"
        links = [link(f"{resource}/events/{self.id}"), link(resource, "resource"), link(stack.url, "stack")]
        return {
            "id": self.id,
            "event_time": timestamp(entry.time),
            "resource_name": self.name,
            "logical_resource_id": self.name,
            "physical_resource_id": stack.id if self.is_own else entry.physical_id,
            "resource_status": entry.state,
            "resource_status_reason": phrases.event_reason(entry),
            "links": links + [link(Found(stack.root).url, "root_stack")] * with_root,
        }


async def happenings(found: Found, depth: int) -> list[Happening]:
    """The oldest first. Their ids sort in the same way."""
    root = found.root
    stacks = {found.path: found}
    if depth or found.record:
        view = await root.view()
        inner = (
            r for r in view.records if r.container and (not found.path or r.path.startswith(f"{found.path}/"))
        )
        deepest = depth + (found.path.count("/") if found.path else -1)
        stacks = {view.redact.path(r.path): Found(root, r) for r in inner if r.path.count("/") <= deepest}
        stacks[view.redact.path(found.path)] = found
    stem, told = str(uuid.uuid5(uuid.NAMESPACE_URL, root.id))[:-_DIGITS], []
    for entry in _with_states(await root.log(), by_request=bool(root.api)):
        places = [
            (stacks.get(parent_path(entry.path)) if entry.path else None, False),
            (stacks.get(entry.path), True),
        ]
        for stack, is_own in places:
            if stack:
                told.append(Happening(f"{stem}{2 * entry.id + is_own:0{_DIGITS}x}", stack, entry, is_own))
    return told


def _with_states(log: Iterable[Entry], *, by_request: bool) -> Iterator[Entry]:
    """An entry that tells of no change of state takes the state that its resource was in."""
    last: dict[str, Entry] = {}
    said: dict[str, Entry] = {}
    for entry in log:
        if not entry.path:
            if entry.request if by_request else entry.state:
                said.clear()
                yield entry
        elif entry.state:
            last[entry.path] = entry
            yield entry
        elif (
            (before := said.get(entry.path)) is None
            or (before.reason, before.message) != (entry.reason, entry.message)
            or entry.reason != Reason.HOOK_PENDING
        ):
            said[entry.path] = entry
            known = last.get(entry.path, Entry(time=0, reason="", state=INITIAL))
            yield structs.replace(entry, state=known.state, type=known.type, physical_id=known.physical_id)
