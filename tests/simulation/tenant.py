"""One of several Stacks in a project, and the person who writes its spec and answers for it."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from hearth.cloud.markers import Marker
from hearth.engine.ledger import codec
from hearth.engine.model.goals import Apply, Approval, Destroy, DriftPolicy, Hold
from hearth.engine.model.record import Policy, Tenure
from hearth.engine.model.report import Action
from hearth.engine.model.states import Stage
from hearth.engine.runtime.links import references
from hearth.resources.core.outcomes import Reason
from tests.simulation.amendments import Amendments
from tests.simulation.nesting import Ref
from tests.simulation.on_call import OnCall, named_by
from tests.simulation.operator import Operator

_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
_GOING_ALONG = re.compile(rf'"volume_id": "({_ID.pattern})"[^{{}}]*"delete_on_termination": true')


def _text_of(goal):
    return "".join((goal.bundle.template, *goal.bundle.files.values())) if isinstance(goal, Apply) else ""


def _ids_in(goal):
    return set(_ID.findall(_text_of(goal)))


class Rollback(NamedTuple):
    """`known` has the id of each object in the restored ledger, with its record's."""

    at: float
    to: float
    known: set


class Tenant:
    def __init__(self, journal, weather, cloud, warden, name, spec, author=None):
        self.operator = Operator(journal, weather, cloud, name, warden)
        self.party, self.name, self.author = self.operator.party, name, author
        self.spec, self.amendments = spec, Amendments()
        self.rollbacks = []
        self.handed_out = set()
        """Its own objects that a template has since given as an `external_id`."""
        self._journal, self._cloud, self._warden = journal, cloud, warden
        self._random = random = journal.random(f"tenant {name}")
        self._approval = random.choice((Approval.NEVER, Approval.DATA_LOSS))
        self._drift = random.choice((DriftPolicy.REPORT, DriftPolicy.REPAIR))
        self._approved = defaultdict(set)
        """By revision, the objects that an approved plan takes over."""
        self._claimed = {}
        self._asked_at = {}

    async def open(self, stranger):
        self._on_call = OnCall(self._journal, self._cloud, self.operator, stranger, self)
        await self.operator.open()

    @property
    def live(self):
        return isinstance(self.operator.goal, Apply)

    def records(self):
        """Of the resources that its template names itself, those that have an object, by name."""
        names = {path: name for name, path in self.amendments.paths(self.spec).items()}
        records = sorted(self.operator.stored_records(), key=lambda record: record.serial)
        ready = (r for r in records if r.stage is Stage.READY and r.path in names and not r.copy_of)
        return {names[r.path]: r for r in ready}

    def apply(self, adopt=None):
        goal = self.operator.goal
        if not self.live:
            goal = Apply(self.spec.bundle, self.name, approval=self._approval, drift=self._drift)
        spec = self.amendments.applied_to(self.spec)
        self._journal.note(f"{self.name} applies", adopt or "", spec)
        self._journal.counts.update(dict.fromkeys(spec.types, 1))
        if adopt is None:  # An entry may stay in a spec for ever, and acts once.
            adopt = goal.adopt if self._random.random() < 0.5 else {}
        adopted = str([spec.resources.get(name) for name in adopt])
        self.party.joined.update(_ID.findall(adopted))
        self.party.joined.update(each.id for name, each in adopt.items() if repr(Ref(name)) in adopted)
        self.party.joined.update(_ID.findall(str([each.id for each in adopt.values() if ":" in each.id])))
        self._want(replace(goal, bundle=spec.bundle, adopt=adopt))

    def delete(self, *, retain):
        self._journal.note(f"{self.name} is deleted", "with Retain" * retain)
        if retain:
            self.expect_kept(self.operator.stored_records())
        self._want(Destroy(retain))

    async def delete_with_last_wishes(self, records):
        """The last spec keeps these, by name. It is never planned: the Stack is suspended or not served."""
        operator, random = self.operator, self._random
        self.expect_kept(records.values())
        for name, record in records.items():
            if self.has_marked(record) and random.random() < 0.3:
                self.amendments.external[name] = record.physical_id
            else:
                self.amendments.retained.add(name)
                self.amendments.external.pop(name, None)  # of an object that an old ledger has forgotten
        last = replace(operator.goal, bundle=self.amendments.applied_to(self.spec).bundle)
        self._journal.count("a last spec that was never planned", self.name, list(records))
        self.party.lent |= _ids_in(last)
        if random.random() < 0.5:
            operator.want(Hold(last))
        else:
            operator.halt()
        await self._journal.wait(random.choice((0, 0.1, 3)))
        self._want(Destroy(last=last))

    def expect_kept(self, records):
        """With their parts and members. While an update is under way, it may be deleting some of them."""
        if (report := self.operator.report()) and report.complete:
            paths = tuple(f"{record.path}/" for record in records)
            kept = (r for r in self.operator.stored_records() if f"{r.path}/".startswith(paths))
            self.party.to_keep.update(r.physical_id for r in kept if self.has_marked(r))

    def has_marked(self, record):
        self._warden.look()
        change = self._warden.changes.get(record.physical_id)
        return bool(change) and change.marker == Marker(self.party.ledger, record.id)

    async def roll_back(self, *, claimed):
        """To any version that was ever stored. The spec goes back too, unless Git puts it right."""
        operator, random = self.operator, self._random
        index = random.randrange(len(operator.versions))
        stored, goal, written = operator.versions[index]
        contents = codec.decode(stored)
        if not (contents.head.deleting or isinstance(goal, Apply)) or random.random() < 0.5:
            goal = goal if contents.head.deleting and self.live else operator.goal
        records = [record for chunk in contents.chunks for record in chunk]
        self._journal.count(
            "rolled back and claimed" if claimed else "rolled back",
            self.name,
            type(goal).__name__,
            [(r.path, r.id, r.stage.value, r.physical_id, r.policy.value) for r in records],
        )
        await operator.restore(stored, claimed=claimed)
        own = (r for r in records if r.policy is not Policy.EXTERNAL)
        known = {(r.physical_id, r.copy_of or r.id) for r in own}
        self.rollbacks.append(Rollback(self._journal.loop.time(), written, known))
        # Nothing but a marker outlasts the ledger.
        self.party.to_keep.clear()
        self.party.reclaimable = {r.physical_id for r in records if r.tenure is Tenure.RECLAIMABLE}
        # A secret gets its marker in a second call, which this ledger takes to be still due.
        half_made = (r for r in records if r.type == "OS::Barbican::Secret" and r.stage is Stage.CREATING)
        self.party.reclaimable |= {r.physical_id for r in half_made}
        in_doubt = (r for r in records if (r.posting or r.doubt) and not r.traits.carries_marker)
        self.party.unanswered = {each for record in in_doubt for each in references(record)}
        earlier = {id(each.goal): each.goal for each in operator.versions[: index + 1]}
        self.party.lent = set().union(*map(_ids_in, earlier.values()))
        self.party.granted -= self._warden.released - self._never_marked()
        self._grant({self._claimed[entry] for entry in goal.claim})  # It has forgotten that they have acted.
        self._want(goal)

    def _never_marked(self):
        return {each for each in self.party.granted if self._warden.changes[each].at <= self._asked_at[each]}

    def _want(self, goal):
        self._warden.look()
        self.party.granted -= {each for each in self.party.granted if self._warden.owns(self.party, each)}
        if isinstance(goal, Apply):
            text = _text_of(goal)
            asked = {each.id for path, each in goal.adopt.items() if f'"{path.rpartition("/")[2]}":' in text}
            self._grant(asked | self._approved[goal.content_digest])
        self.party.lent |= _ids_in(goal)
        self.party.going_along |= set(_GOING_ALONG.findall(_text_of(goal)))
        self.operator.want(goal)

    def _grant(self, ids):
        warden = self._warden
        warden.look()
        ids = {each for whole in ids & warden.objects.keys() for each in (whole, *warden.parts_of(whole))}
        self.party.granted |= ids
        self.party.to_keep -= ids
        self._asked_at |= dict.fromkeys(ids, self._journal.loop.time())

    def withdraw_spent_grants(self):
        """Leave to take an object over ends once it is taken, unless the spec goes on giving it."""
        party, operator = self.party, self.operator
        spent = {each for each in party.granted | party.reclaimable if self._warden.owns(party, each)}
        if spent and operator.running and not operator.leader.ledger.head.claimed:
            party.reclaimable -= spent
            self._want(operator.goal)

    # What the person on call tells.

    def approve(self, plan):
        taken = {c.id for c in plan.changes if c.action is Action.ADOPT or "adopt" in c.note}
        self._approved[self.operator.goal.content_digest] |= taken
        self.party.approved |= taken
        self._grant(taken)

    async def plan(self, goal, *, exact):
        """Plans are held against updates in the histories of one Stack."""

    async def attend(self, report):
        await self._on_call.attend(report)
        for blocker in report.blockers:
            if blocker.stuck and blocker.id and not self.operator.contested:
                self._decide(blocker)

    def _decide(self, blocker):
        """What is not the Stack's own is never cleared out of its way, so it must give up what that holds."""
        goal, entry = self.operator.goal, f"{blocker.path}@{blocker.id}"
        unconfirmed = blocker.reason is Reason.OWNERSHIP_UNCONFIRMED
        holders = [each for holder in blocker.held_by for each in named_by(holder)]
        if not (
            unconfirmed or "or abandon" in blocker.message or any(not self._has(holder) for holder in holders)
        ):
            return
        records = self.operator.leader.ledger if unconfirmed and self.operator.running else ()
        record = next((r for r in records if (r.path, r.handle) == (blocker.path, blocker.id)), None)
        if record and entry not in goal.abandon and self._random.random() < 0.4:
            self._journal.count("an object is claimed", self.name, entry)
            self._claimed[claim := f"{record.path}@{record.claim_id}"] = record.physical_id
            self._grant({record.physical_id})
            self._want(replace(goal, claim=goal.claim | {claim}))
        elif entry not in goal.abandon and self._random.random() < 0.6:
            self._journal.count("abandon", self.name, entry)
            self._want(replace(goal, abandon=goal.abandon | {entry}))

    def _has(self, object_id):
        records = self.operator.stored_records()
        listed = any(r.physical_id == object_id and r.policy is not Policy.EXTERNAL for r in records)
        return listed and (self._warden.owns(self.party, object_id) or object_id not in self._warden.released)

    def never_knew(self, object_id):
        """Whether the ledger was rolled back to a version from before this object became the Stack's."""
        marker, at, call = self._warden.changes[object_id]

        def knows(rollback):
            if marker:
                return (object_id, marker.record) in rollback.known
            # A keypair's id is its name, which a later one may have too.
            return at <= rollback.to and object_id.rpartition("/")[2] in dict(rollback.known)

        return any(each.at >= (call.sent if call else at) and not knows(each) for each in self.rollbacks)
