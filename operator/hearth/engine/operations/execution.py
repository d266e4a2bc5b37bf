"""Carries out a plan: one task for each node, started when its stack opens and run when its turn comes."""

from collections.abc import Iterable, Iterator
from functools import partial

from hearth.engine.graph.nodes import Crowd, Node
from hearth.engine.graph.reader import Reader
from hearth.engine.model.record import Record, Stage
from hearth.engine.model.report import Action
from hearth.engine.plan.adoption import adoption_key
from hearth.engine.plan.approval import Approvals
from hearth.engine.plan.items import PlanFacts, PlanItem
from hearth.engine.plan.outputs import read_fresh
from hearth.engine.plan.pacing import Pace, pace
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.survey import fingerprints
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session
from hearth.engine.steps.edges import Edges
from hearth.engine.steps.realisation import Realisation
from hearth.engine.steps.removal import Removal
from hearth.resources.outcomes import Waiting
from hearth.template.values import is_known

_JUNCTIONS = Subject(topic="ledger")


class Execution:
    def __init__(self, session: Session, planner: Planner, approvals: Approvals, removal: Removal) -> None:
        self._session = session
        self._planner = planner
        self._approvals = approvals
        self._removal = removal
        self._lifecycle = Realisation(session, removal, planner.names, planner.differences)
        self._begun: set[Node] = set()
        self._done: dict[Node, Record] = {}
        self._gathered: dict[Crowd, bool] = {}
        self._edges = Edges(session.ledger, self._done)
        describer = approvals.describer()
        self._replaced = {
            step.decision.record
            for step in planner.steps.values()
            if not step.idle and describer.is_sure(step) and step.decision.action is Action.REPLACE
        }
        self._obsolete = {record for record, certain in planner.obsolete() if certain}
        removal.is_superseded, removal.steps = self._is_superseded, planner.steps

    async def run(self) -> None:
        """Returns once every resource is in place and all that is obsolete is gone."""
        ledger, planner = self._session.ledger, self._planner
        pinned = (found for step in planner.steps.values() for found in step.want.pins.values())
        self._session.named = {*pinned, *planner.names.looked_up()}
        self._removal.doom(
            [r for r, certain in planner.obsolete() if certain and r.path not in planner.steps]
        )
        self._removal.doom([record for record in ledger if record.owner and not ledger.get(record.owner)])
        await self._session.persist(_JUNCTIONS, self._edges.drop_unused)
        await self._run_all(planner.graph.root.nodes.values())
        await self._removal.objects_gone()
        await self._session.persist(_JUNCTIONS, self._edges.drop_unused)

    def _is_superseded(self, record: Record) -> bool:
        step = self._planner.steps.get(record.path)
        if step is None or step.outcome:
            return False
        if not record.was_ready and step.node not in self._begun:
            return True  # it serves nobody, and is made again in its turn
        if record is step.decision.record:
            return record in self._replaced and step.decision.action is Action.REPLACE
        return record in self._obsolete and step.node.certain

    async def _run_all(self, nodes: Iterable[Node]) -> None:
        nodes = list(nodes)
        for node in nodes:
            self._session.control.spawn(self._run(node))
        await self._wait_for(nodes)

    async def _wait_for(self, others: Iterable[Node | Crowd]) -> None:
        control = self._session.control
        for other in others:
            if isinstance(other, Node):
                await control.until(other, partial(self._done.__contains__, other))
            elif other in self._gathered:
                await control.until(other, partial(self._gathered.get, other))
            else:
                # The first to come watches each of the crowd's nodes on behalf of all.
                self._gathered[other] = False
                await self._wait_for(other.nodes)
                self._gathered[other] = True
                control.notify(other)

    async def _run(self, node: Node) -> None:
        session = self._session
        await self._wait_for(node.waits_for)
        self._begun.add(node)
        tentative = bool(node.expansion and node.expansion.tentative)
        subject = Subject(node.path, node.type_name)
        needs = await session.persist(subject, partial(self._edges.of, node))
        step = await session.persist(subject, partial(self._reconsider, node))
        if tentative or not self._approvals.cover(step):
            raise session.control.start_over()
        if not step.idle:
            session.pending[node.path] = step.decision.action
        step.want.needs = needs
        if node.inner:
            record = await self._run_container(step)
        else:
            if step.candidate:
                await self._lifecycle.take_over(step.want, step.candidate)
            record = await self._lifecycle.realise(step.want, step.decision)
        step.outcome = self._done[node] = record
        session.pending.pop(node.path, None)
        self._removal.doom([copy for copy in reversed(session.ledger.at(node.path)) if copy is not record])
        session.control.notify(node)
        session.host.on_change()

    async def _reconsider(self, node: Node) -> PlanItem:
        step = await self._planner.reconsider(node)
        if not is_known(step.want.props) or (node.expansion and node.expansion.tentative):
            raise RuntimeError("a value is still unknown though all that it depends on exists")
        return step

    async def _run_container(self, step: PlanItem) -> Record:
        session, node = self._session, step.node
        assert node.inner and node.expansion
        session.control.check()  # a scaling signal may have outdated the expansion's data
        record = step.decision.record or self._new_container(step)
        record.type, record.data, record.policy = node.type_name, node.expansion.data, step.want.policy
        record.needs, record.spare = list(dict.fromkeys([*record.needs, *step.want.needs])), step.want.spare
        session.ledger.put(record)

        members = list(node.inner.nodes.values())
        if paced := pace(node, self._planner.steps):
            busy = set(paced.members)
            await self._run_all(node.spares.nodes.values() if node.spares else ())
            await self._run_all(member for member in members if member not in busy)
            await self._run_batches(record, paced)
        else:
            await self._run_all(node.members)
        if node.spares:
            self._removal.doom([r for r in self._below(node.path) if r.spare])

        record.reference = await session.persist(Subject.of(record), partial(self._reference, node, record))
        record.props, record.needs = dict(fingerprints(node.expansion.scope)), list(step.want.needs)
        record.batch, record.resume_at, record.was_ready = [], 0.0, True
        session.move(record, Stage.READY)
        self._removal.ordering.settle(record)
        return record

    def _below(self, path: str) -> Iterator[Record]:
        members = self._session.ledger.inside(path)
        yield from members
        for inner in dict.fromkeys(member.path for member in members if member.container):
            yield from self._below(inner)

    def _new_container(self, step: PlanItem) -> Record:
        assert step.node.expansion
        identity = step.node.expansion.scope.identity
        record = self._session.new_record(step.node.path, step.node.type_name)
        record.container, record.name, record.physical_id = True, identity.name, str(identity.id)
        if step.decision.action is Action.ADOPT:
            record.adopted = adoption_key(record.path, record.physical_id)
        return record

    async def _reference(self, node: Node, record: Record) -> object:
        """Kept so that a group's removal policy can name this member by it."""
        facts = PlanFacts(self._session, self._planner.steps)
        reference = await self._session.offload(lambda: Reader(node.frame, facts).reference(node.name).data)
        if facts.unread.by_record:
            reference = await read_fresh(
                self._session,
                self._planner.steps,
                lambda fresh: Reader(node.frame, fresh).reference(node.name).data,
            )
        return reference if is_known(reference) and reference != record.physical_id else None

    async def _run_batches(self, record: Record, paced: Pace) -> None:
        """The batch in hand and the end of a pause are in the ledger, so a restart keeps to both."""
        begun = set(record.batch)
        if resumed := [member for member in paced.members if member.name in begun]:
            await self._run_all(resumed)
        waiting = [member for member in paced.members if member.name not in begun]
        for start in range(0, len(waiting), max(paced.size, 1)):
            batch = waiting[start : start + paced.size]
            await self._session.persist(Subject.of(record), partial(self._start_batch, record, batch, paced))
            await self._run_all(batch)

    async def _start_batch(self, record: Record, batch: list[Node], paced: Pace) -> None:
        session = self._session
        if record.batch and paced.pause:
            record.resume_at = record.resume_at or session.host.now() + paced.pause
            await session.ledger.save(record)
            if (left := record.resume_at - session.host.now()) > 0:
                raise Waiting("Pausing between batches.", after=left, expected=True)
        record.batch, record.resume_at = [member.name for member in batch], 0.0
        session.ledger.put(record)
