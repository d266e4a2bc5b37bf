"""Judges each call that changes the cloud, by the cloud's own tables just before and just after it.

An object is closed to a Stack if it carries another ledger's marker, or if it was released: it has lost its
marker, or was made by hand. Only a person's word opens a released object to a Stack again.
"""

from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import msgspec

from hearth.cloud.markers import marker_of, unmarked
from tests.simulation.links import LINK_FIELDS, LINK_TABLES, links_in
from tests.simulation.site import tables

PROMISE = "nothing released or another's is touched"
# A read this long before a call passes for a read in the same step.
_LONGEST_STEP = 10.0
# The cloud moves these by itself, or when a link comes or goes.
_MOVING = {"status", "updated_at", "updated", "revision_number", "operating_status", "provisioning_status"}
_MOVING |= {"actions", "task_state", "vm_state", "placed", "launched_at", "fault"}
_RENUMBERED = {"l7_policies": ("position",)}  # whenever another policy of the listener comes or goes
_SERVER_WORK = ("rebuilding", "resize_prep", "powering-off")


@dataclass(eq=False)
class Party:
    """What the warden knows of one Stack. The sets hold objects' ids."""

    ledger: str = ""
    granted: set = field(default_factory=set)
    """A person has told it to adopt or claim these."""
    lent: set = field(default_factory=set)
    """It names these by id, or knows that it has let them go, so it may undo its links to them."""
    joined: set = field(default_factory=set)
    """What it was told to adopt names these, so it may have adopted links to them."""
    to_keep: set = field(default_factory=set)
    """It was asked to retain or abandon these, whether or not their markers come off."""
    approved: set = field(default_factory=set)
    """A person has approved a plan that adopts these. It counts for links, which `granted` lacks."""
    abandoned_at: dict = field(default_factory=dict)
    """By id. A delete that was sent before then cannot be called back."""
    going_along: set = field(default_factory=set)
    """Its template gives these volumes by id, with `delete_on_termination`."""
    handed_over: set = field(default_factory=set)
    """Those that were released already when it made a server for them. They go with that server."""
    reclaimable: set = field(default_factory=set)
    """Its whole ledger was claimed with these in it, so it may adopt them again."""
    unanswered: set = field(default_factory=set)
    """Its restored ledger awaits the outcome of a call that makes a link to these. Only a key tells one."""
    reads: deque = field(default_factory=lambda: deque(maxlen=400))


class Call(NamedTuple):
    party: Party
    request: object
    sent: float


class Change(NamedTuple):
    """When an object came to be, or came to carry the marker that it has now, and by whose call."""

    marker: object
    at: float
    call: Call | None


def _is_going(row):
    states = (row.get("status"), row.get("task_state"), row.get("provisioning_status"))
    return any(state in ("deleting", "soft-deleting", "PENDING_DELETE") for state in states)


def _harm(table, before, after):
    if after is None or _is_going(after):
        return "" if _is_going(before) else "destroyed"
    if after.get("task_state") in _SERVER_WORK and after["task_state"] != before["task_state"]:
        return f"set {after['task_state']}"
    if after.get("status") in ("extending", "retyping") and after["status"] != before["status"]:
        return f"set {after['status']}"
    if not marker_of(before) and not marker_of(after):  # a marker may come off in several calls
        before, after = unmarked(before), unmarked(after)
    free = _MOVING.union(LINK_FIELDS.get(table, ()), _RENUMBERED.get(table, ()))
    fields = [name for name, value in after.items() if before.get(name) != value]
    fields = [name for name in fields if name not in free and name[0] != "_"]
    return f"changed {fields} of" if fields else ""


class Warden:
    def __init__(self, journal, cloud):
        self.objects = {}
        """By id, the table and row of each, as of the last `look`."""
        self.released = set()
        self.changes = {}
        """The latest `Change` of each object that has ever existed."""
        self._journal, self._cloud = journal, cloud
        self._makers = {}
        """By link, the Stack whose call made it, or None."""
        self._call = None
        with cloud.state() as world:
            self._world, self._tables = world, tables(world)
            world.after = partial(self._after, world.after)

    def note_read(self, party, body):
        party.reads.append((self._journal.loop.time(), body))

    @contextmanager
    def judging(self, call):
        with self._cloud.state():  # what was due before the call is not its doing
            pass
        with self._watching(call):
            yield

    def look(self, call=None):
        """Take note of the markers and links that have come and gone."""
        before, self.objects = (
            self.objects,
            {
                row_id: (name, row)
                for name, table in self._tables.items()
                if name not in LINK_TABLES
                for row_id, row in table.rows.items()
            },
        )
        for row_id, (name, row) in self.objects.items():
            marker, last = None if name == "backups" else marker_of(row), self.changes.get(row_id)
            if row_id not in before or last.marker != marker:
                self.changes[row_id] = Change(marker, self._journal.loop.time(), call)
                if row_id in before and not marker:
                    self.released.add(row_id)
                    if call and last.marker.ledger == call.party.ledger:
                        call.party.lent.add(row_id)
        maker = call.party if call else None
        self._makers = {link: self._makers.get(link, maker) for link in links_in(self._world)}

    def parts_of(self, object_id):
        parts = {link.other for link in self._makers if link.host == object_id and link.kind in _PARTS}
        if network := self._tables["networks"].rows.get(object_id):  # a VPC has a router of its own name
            parts |= {router["id"] for router in self._tables["routers"].find("name", network["name"])}
        return parts

    def is_free(self, object_id):
        return object_id in self.released and object_id in self.objects and not self.changes[object_id].marker

    def owns(self, party, object_id):
        marker = object_id in self.objects and self.changes[object_id].marker
        return bool(marker) and marker.ledger == party.ledger

    def _after(self, schedule, seconds, transition):
        """What a call sets off, such as the delete of a volume along with its server, is that call's too."""
        call = self._call

        def judged():
            with self._watching(call):
                transition()

        schedule(seconds, judged if call else transition)

    @contextmanager
    def _watching(self, call):
        self.look()
        party, makers = call.party, self._makers
        if (call.request.method, call.request.path) == ("POST", "/servers"):
            given = {
                each for each in party.going_along if each in str(call.request.body) and self.is_free(each)
            }
            party.handed_over |= given
            party.to_keep -= given
        own = {row_id for row_id in self.objects if self.owns(party, row_id)}
        closed = {
            row_id: (table, msgspec.json.encode(row), self.changes[row_id])
            for row_id, (table, row) in self.objects.items()
            if row_id not in own and self._is_closed(party, row_id)
        }
        usable = own | party.granted
        absent = {end for link in makers for end in link[1:3] if end and end not in self.objects}
        kept = [row_id for row_id in party.to_keep & self.objects.keys() if not self._is_gone(row_id)]
        kept = [row_id for row_id in kept if party.abandoned_at.get(row_id, 0) <= call.sent]
        outer, self._call = self._call, call
        try:
            yield
        finally:
            self._call = outer
            self.look(call)
            self._judge_objects(call, closed)
            for row_id in sorted(filter(self._is_gone, kept)):
                self._breach(call, f"destroyed {row_id}, which it was asked to keep")
            for link in sorted(makers.keys() - self._makers.keys()):
                if absent.isdisjoint(link[1:3]):
                    self._judge_unlinking(call, link, makers[link], closed, usable)

    def _is_closed(self, party, object_id):
        if self.changes[object_id].marker:
            return True
        return object_id in self.released and object_id not in party.granted

    def _is_gone(self, object_id):
        return object_id not in self.objects or _is_going(self.objects[object_id][1])

    def _judge_objects(self, call, closed):
        for row_id, (table, text, change) in closed.items():
            row = self.objects.get(row_id, (table, None))[1]
            if msgspec.json.encode(row) == text or not (harm := _harm(table, msgspec.json.decode(text), row)):
                continue
            if row_id in call.party.reclaimable and not change.marker and self.owns(call.party, row_id):
                continue
            if row_id in call.party.handed_over and not change.marker and harm == "destroyed":
                continue
            if not self._could_not_know(call, row_id, change):
                whose = f"carried {change.marker.tag}" if change.marker else "was released"
                self._breach(call, f"{harm} {table} {row_id}, which {whose}")

    def _judge_unlinking(self, call, link, maker, closed, usable):
        """A Stack may undo any link of its own host, and its own link while it has or names either end."""
        ends = [end for end in link[1:3] if end]
        lost = [end for end in ends if end in closed]
        its_own = maker is call.party or not call.party.joined.isdisjoint(ends)
        at_hand = not (usable | call.party.lent).isdisjoint(ends)
        approved = call.request.path.rpartition("/")[2] in call.party.approved - self.changes.keys()
        could_be_its_own = maker is not call.party and link.host in call.party.unanswered & call.party.lent
        if link.host in usable or (at_hand and its_own) or approved or could_be_its_own:
            return
        if any(self._could_not_know(call, end, closed[end][2]) for end in lost):
            return
        if lost or (maker is None and link.kind == "attachment"):
            self._breach(call, f"undid the {link.kind} of {' and '.join(ends)}, which is not its own")

    def _could_not_know(self, call, object_id, change):
        """No cloud checks and acts in one step, so a marker may change between a read and its call."""
        if change.at > call.sent:
            return True
        recent = (body for at, body in call.party.reads if call.sent - _LONGEST_STEP <= at <= change.at)
        return any(object_id.encode() in msgspec.json.encode(body) for body in recent)

    def _breach(self, call, what):
        request = call.request
        self._journal.breach(PROMISE, f"ledger {call.party.ledger}'s {request.method} {request.path} {what}")


_PARTS = ("interface", "disk")
