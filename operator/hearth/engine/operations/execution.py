"""Carries out a plan: one task for each node, started when its stack opens and run when its turn comes."""

from collections.abc import Iterable, Iterator
from functools import partial

from hearth.engine.graph.nodes import Crowd, Facts, Node
from hearth.engine.graph.reader import Reader
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import object_key
from hearth.engine.model.record import Nest, Record
from hearth.engine.model.report import Action
from hearth.engine.operations.attempt import Attempt
from hearth.engine.operations.publication import publish
from hearth.engine.operations.revisions import ARCHIVE, note_delivery
from hearth.engine.plan.approval import Approvals
from hearth.engine.plan.changes import Describer
from hearth.engine.plan.demands import exclusives_of
from hearth.engine.plan.items import PlanFacts, PlanItem
from hearth.engine.plan.outputs import read_fresh
from hearth.engine.plan.pacing import Pace, pace
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.policies import policies_of
from hearth.engine.plan.survey import fingerprints
from hearth.engine.runtime.waits import Subject
from hearth.engine.runtime.walk import Direction, Obstacle, Walk
from hearth.engine.steps.edges import Edges
from hearth.engine.steps.hooks import makes_an_object
from hearth.engine.steps.reprieve import Reprieve
from hearth.resources.core.outcomes import Waiting
from hearth.template.data.values import is_known

_JUNCTIONS = Subject(topic="ledger")


class Execution:
    def __init__(self, attempt: Attempt, planner: Planner, approvals: Approvals) -> None:
        self._ledger, self._control, self._retries = attempt.ledger, attempt.control, attempt.retries
        self._contexts, self._removal = attempt.contexts, attempt.removal
        self._planner, self._approvals, self._hooks = planner, approvals, attempt.hooks
        self._realisation = attempt.realisation(planner.names, planner.differences)
        self._publish = partial(publish, attempt, planner)
        self._walk = Walk(attempt.ledger, attempt.control, Direction.FORWARD)
        self._begun: set[Node] = set()
        self._done: dict[Node, Record] = {}
        self._edges = Edges(attempt.ledger, self._done)
        describer = Describer(planner)
        self._replaced = {
            item.decision.record
            for item in planner.items.values()
            if not item.idle and describer.is_sure(item) and item.decision.action is Action.REPLACE
        }
        self._obsolete = {record for record, certain in planner.obsolete() if certain}
        removal = attempt.removal
        self._before = removal.is_superseded, removal.items, removal.ordering.is_held, attempt.retries.excuse
        self._removal.is_superseded, self._removal.items = self._is_superseded, planner.items
        self._reprieve = reprieve = Reprieve(attempt.fates, attempt.removal.ordering, planner)
        attempt.removal.ordering.is_held, attempt.retries.excuse = reprieve.covers, reprieve.make_room

    async def run(self) -> None:
        """Returns once every resource is in place and all that is obsolete is gone."""
        ledger, planner = self._ledger, self._planner
        pinned = (found for item in planner.items.values() for found in item.want.pins.values())
        self._contexts.prospects.named = {*pinned, *planner.names.looked_up()}
        wants = (item.want for item in planner.items.values() if not item.idle)
        self._contexts.prospects.demanded = {
            v for want in wants for v in exclusives_of(want.type, want.props)
        }
        for item in planner.items.values():
            if item.decision.record:
                self._hooks.note(item.node, item.decision.record)
        dropped = [r for r, certain in planner.obsolete() if certain and r.path not in planner.items]
        self._removal.doom(dropped)
        self._removal.doom([record for record in ledger if record.owner and not ledger.get(record.owner)])
        await self._retries.run(_JUNCTIONS, self._edges.drop_unused)
        await self._run_all(planner.graph.root.nodes.values())
        # All the new objects are ready, and the old ones that were not in their way are still there.
        self._note_delivery()
        await self._publish()
        self._reprieve.end()
        await self._removal.objects_gone()
        await self._retries.run(_JUNCTIONS, self._edges.drop_unused)
        # The attempt lasts while the Stack is at rest, and must not keep the plan in memory.
        removal = self._removal
        removal.is_superseded, removal.items, removal.ordering.is_held, self._retries.excuse = self._before

    def _note_delivery(self) -> None:
        self._control.check()
        note_delivery(self._ledger, self._planner.goal.history_limit, self._contexts.host.now())
        self._control.notify(ARCHIVE)
        # Otherwise the head is about to be written anyway.
        if self._ledger.head.complete or self._contexts.fates.doomed:
            self._ledger.put_head()

    def _is_superseded(self, record: Record) -> bool:
        item = self._planner.items.get(record.path)
        if item is None or item.outcome:
            return False
        if not record.was_ready and item.node not in self._begun:
            return True  # it serves nobody, and is made again in its turn
        if record is item.decision.record:
            return record in self._replaced and item.decision.action is Action.REPLACE
        return record in self._obsolete and item.node.certain

    async def _run_all(self, nodes: Iterable[Node]) -> None:
        nodes = list(nodes)
        for node in nodes:
            self._control.spawn(self._run(node))
        await self._walk.get_past(map(self._obstacle, nodes))

    def _obstacle(self, other: Node | Crowd) -> Obstacle:
        if isinstance(other, Crowd):
            return self._walk.gather(other, map(self._obstacle, other.nodes), rings=False)
        return other, partial(self._done.__contains__, other)

    async def _run(self, node: Node) -> None:
        await self._walk.get_past(map(self._obstacle, node.waits_for))
        self._begun.add(node)
        tentative = bool(node.expansion and node.expansion.tentative)
        subject = Subject(node.path, node.type_name)
        needs = await self._retries.run(subject, partial(self._edges.of, node))
        item = await self._retries.run(subject, partial(self._reconsider, node))
        if tentative or not self._approvals.cover(item):
            raise self._control.start_over()
        if not item.idle:
            self._contexts.memory.pending[node.path] = item.decision.action
        item.want.needs = needs
        if node.guards:
            await self._hooks.before(item, changes=not item.idle or self._changes_inside(node))
        if node.inner:
            record = await self._run_container(item)
        else:
            if item.candidate:
                await self._realisation.take_over(item.want, item.candidate)
            record = await self._realisation.realise(item.want, item.decision)
        await self._hooks.after(node, record, made=makes_an_object(item))
        item.outcome = self._done[node] = record
        self._contexts.memory.pending.pop(node.path, None)
        self._removal.doom([copy for copy in reversed(self._ledger.at(node.path)) if copy is not record])
        self._control.notify(node)
        self._contexts.host.on_change()

    def _changes_inside(self, node: Node) -> bool:
        paths = (*self._contexts.memory.pending, *(record.path for record in self._obsolete))
        return bool(node.inner) and any(path.startswith(f"{node.path}/") for path in paths)

    async def _reconsider(self, node: Node) -> PlanItem:
        item = await self._planner.reconsider(node)
        # Only the next plan finds out where a context leads.
        undecided = node.expansion and node.expansion.tentative and is_known(node.leads_to)
        if not is_known(item.want.props) or undecided:
            raise RuntimeError("a value is still unknown though all that it depends on exists")
        return item

    async def _run_container(self, item: PlanItem) -> Record:
        node = item.node
        assert node.inner and node.expansion
        self._control.check()  # a scaling signal may have outdated the expansion's data
        record = item.decision.record or self._new_container(item)
        changes = record.was_ready and record.data != node.expansion.data
        if changes and record.former_data is None and not self._ledger.head.history.rollback:
            record.former_data = record.data
        record.type, record.data, record.policy = node.type_name, node.expansion.data, item.want.policy
        record.needs = list(dict.fromkeys([*record.needs, *item.want.needs]))
        record.spare &= item.want.spare
        record.policies = policies_of(node)
        self._ledger.put(record)

        members = list(node.inner.nodes.values())
        if paced := pace(node, self._planner.items):
            busy = set(paced.members)
            await self._run_all(node.spares.nodes.values() if node.spares else ())
            await self._run_all(member for member in members if member not in busy)
            await self._run_batches(record, paced)
        else:
            await self._run_all(node.members)
        if record.was_ready and node.expansion.batches:
            gives_up_members = not self._obsolete.isdisjoint(self._ledger.inside(node.path))
            self._note_rolled(members if gives_up_members else paced.members if paced else ())
        if node.spares:
            self._removal.doom(list(filter(self._stands_in, self._below(node.path))))

        record.reference = await self._retries.run(Subject.of(record), partial(self._reference, node, record))
        record.props, record.needs = dict(fingerprints(node.expansion.scope)), list(item.want.needs)
        record.role = Nest()
        lifecycle.finish(record, self._contexts.host.now())
        self._contexts.records.put(record)
        self._removal.ordering.note_in_place(record)
        return record

    def _note_rolled(self, members: Iterable[Node]) -> None:
        """A nested stack has no update of its own, which would date its part in a rolling update."""
        for rolled in (self._done[member] for member in members if member.inner):
            rolled.updated_at = self._contexts.host.now()
            self._ledger.put(rolled)

    def _below(self, path: str) -> Iterator[Record]:
        members = self._ledger.inside(path)
        yield from members
        for inner in dict.fromkeys(member.path for member in members if member.container):
            yield from self._below(inner)

    def _stands_in(self, record: Record) -> bool:
        """Whether it is a spare, or a member that the group has outgrown and uses as one."""
        item = self._planner.items.get(record.path)
        return record.spare or bool(item and item.want.spare)

    def _new_container(self, item: PlanItem) -> Record:
        assert item.node.expansion
        identity = item.node.expansion.scope.identity
        record = self._contexts.records.new(item.node.path, item.node.type_name, role=Nest())
        record.name, record.physical_id = identity.name, str(identity.id)
        record.made_in, record.spare = self._ledger.head.history.change, item.want.spare
        if item.decision.action is Action.ADOPT:
            record.adopted = object_key(record.path, record.physical_id)
        return record

    async def _reference(self, node: Node, record: Record) -> object:
        """Kept so that a group's removal policy can name this member by it."""
        items = self._planner.items

        def evaluate(facts: Facts) -> object:
            return Reader(node.frame, facts).reference(node.name).data

        facts = PlanFacts(self._ledger, items)
        reference = await self._contexts.offload(partial(evaluate, facts))
        if facts.unread:
            reference = await read_fresh(self._contexts, items, evaluate)
        return reference if is_known(reference) and reference != record.physical_id else None

    async def _run_batches(self, record: Record, paced: Pace) -> None:
        """The batch in hand and the end of a pause are in the ledger, so a restart keeps to both."""
        begun = set(_nest(record).batch)
        if resumed := [member for member in paced.members if member.name in begun]:
            await self._run_all(resumed)
        waiting = [member for member in paced.members if member.name not in begun]
        for start in range(0, len(waiting), max(paced.size, 1)):
            batch = waiting[start : start + paced.size]
            await self._retries.run(Subject.of(record), partial(self._start_batch, record, batch, paced))
            await self._run_all(batch)

    async def _start_batch(self, record: Record, batch: list[Node], paced: Pace) -> None:
        nest, now = _nest(record), self._contexts.host.now
        if nest.batch and paced.pause:
            record.role = nest = Nest(nest.batch, nest.resume_at or now() + paced.pause)
            await self._ledger.save(record)
            if (left := nest.resume_at - now()) > 0:
                raise Waiting("Pausing between batches.", after=left, expected=True)
        record.role = Nest(tuple(member.name for member in batch))
        self._ledger.put(record)


def _nest(record: Record) -> Nest:
    assert isinstance(record.role, Nest)
    return record.role
