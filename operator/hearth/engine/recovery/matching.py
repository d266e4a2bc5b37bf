"""Walks the template as a create would, and gives each resource the objects that the cloud has for it.

A round takes the resources in their order, each with the values of those before it. Another follows while a
group turns out to have other members, or while a resource waits for others to take their objects first.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hearth.cloud.wire import Json
from hearth.engine.graph.build import build
from hearth.engine.graph.nodes import Graph, Nesting, Node
from hearth.engine.model.goals import Adoption, Apply, object_key
from hearth.engine.model.record import Place, Policy, Record, Recovered, Tenure
from hearth.engine.model.report import Action
from hearth.engine.plan.adoption import inspect
from hearth.engine.plan.decisions import as_applied, decide
from hearth.engine.plan.items import PlanFacts, read_attributes
from hearth.engine.plan.rereading import Rereading
from hearth.engine.plan.wants import Want
from hearth.engine.recovery.candidates import Candidate, Fitter
from hearth.engine.recovery.choosing import Chooser, Stage, Undecided
from hearth.engine.recovery.members import Members
from hearth.engine.recovery.stock import Stock, Stocks, Trace
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.control import together
from hearth.resources.core.container import Container, Expansion
from hearth.resources.core.outcomes import Blocked
from hearth.template.data.values import UNKNOWN, is_known
from hearth.template.files.bundle import StackIdentity
from hearth.template.library import Library


@dataclass
class Findings:
    """All are by path."""

    current: dict[str, Record | None] = field(default_factory=dict)
    """The record that others read, for each resource that is decided."""
    copies: dict[str, list[Candidate]] = field(default_factory=dict)
    """The objects that no record had, the one to keep first."""
    assumed: dict[str, Record] = field(default_factory=dict)
    """The new records of types that have no cloud object."""
    borrowed: list[Record] = field(default_factory=list)
    """These only lend their values. The plan adopts their objects, as the spec asks."""
    recalled: dict[str, Json] = field(default_factory=dict)
    """The data of each group that had other members than the template alone would give it."""
    ambiguous: dict[str, list[str]] = field(default_factory=dict)


class Known(PlanFacts):
    def __init__(self, contexts: Contexts, goal: Apply, findings: Findings) -> None:
        super().__init__(contexts.ledger, {}, contexts.places)
        self._goal, self._findings = goal, findings

    def survivor(self, node: Node) -> Record | None:
        return self._findings.current.get(node.path)

    def attribute(self, node: Node, name: str) -> Any:
        if (record := self.survivor(node)) is None or record.vanished or not record.was_ready:
            return UNKNOWN
        return record.attributes[name] if name in record.attributes else self.note_unread(record, name)

    def nesting(self, node: Node) -> Nesting:
        nesting = super().nesting(node)
        if (adoption := self._goal.adopt.get(node.path)) and not self.container_record(node):
            nesting = Nesting(adoption.name or nesting.name, adoption.id, adoption.data, created=True)
        return replace(nesting, data=self._findings.recalled.get(node.path, nesting.data))


class Matcher:
    graph: Graph

    def __init__(self, contexts: Contexts, goal: Apply, stocks: Stocks) -> None:
        self.findings, self._stage = Findings(), Stage.EXACT
        self._helpers: dict[Stock, tuple[Fitter, Chooser]] = {}
        self.set_aside: dict[str, Record] = {}
        """By path, unfinished records whose notes go on to the objects that are found."""
        self.facts = partial(Known, contexts, goal, self.findings)
        self._contexts, self._goal, self._stocks, self._ledger = contexts, goal, stocks, contexts.ledger
        self._recalled: set[str] = set()
        self._empty: dict[str, Expansion] = {}

    def fitter(self, place: Place | None) -> Fitter:
        return self._helpers_of(self._stocks.at(place))[0]

    def chooser(self, place: Place | None) -> Chooser:
        return self._helpers_of(self._stocks.at(place))[1]

    def _helpers_of(self, stock: Stock) -> tuple[Fitter, Chooser]:
        if stock not in self._helpers:
            fitter = Fitter(self._contexts, stock)
            self._helpers[stock] = fitter, Chooser(self._contexts, self._goal, stock, fitter)
        return self._helpers[stock]

    async def match(self, library: Library, stack: StackIdentity) -> None:
        """Raises `TemplateError`."""
        findings = self.findings
        while True:
            self.graph = await self._contexts.offload(partial(self._build, library, stack))
            if await self._contexts.places.learn():
                continue
            await self._stocks.require((n.place, n.type) for n in self.graph.nodes.values() if n.is_placed)
            await self._contexts.offload(self._survey)
            self._done: defaultdict[Node, asyncio.Event] = defaultdict(asyncio.Event)
            self._put_off: set[Node] = set()
            self._absent: set[Node] = set()
            self._rereading, self._reshaped = Rereading(self._contexts), False
            decided = len(findings.current)
            await together(map(self._visit, self.graph.root.nodes.values()))
            if not self._put_off:
                return
            if self._reshaped or len(findings.current) > decided:
                self._stage = Stage.EXACT
            else:
                self._stage = Stage(self._stage + 1)
            self.graph.release()

    def _build(self, library: Library, stack: StackIdentity) -> Graph:
        scope = library.root(stack)
        self._contexts.redact.learn(list(scope.secrets))
        return build(scope, self.facts(), library)

    def _survey(self) -> None:
        for _, chooser in map(self._helpers_of, self._stocks):
            chooser.stage = self._stage
            chooser.survey(self.graph)

    async def _visit(self, node: Node) -> None:
        self._put_off.add(node)  # also after a failure, so that nothing builds on it
        try:
            for other in node.depends_on:
                await self._done[other].wait()
            if self._put_off.isdisjoint(node.depends_on) and await self._decide(node):
                self._put_off.remove(node)
        finally:
            self._done[node].set()

    async def _decide(self, node: Node) -> bool:
        """False if that takes another round."""
        findings = self.findings
        if node.inner and node.expansion:
            return await self._decide_container(node)
        if node.broken or not node.certain:
            self._absent.add(node)
            return True
        await self._evaluate(node)
        if node.path not in findings.current:
            try:
                findings.current[node.path] = await self._place(node)
            except Undecided as undecided:
                if self._stage is not Stage.LAST:
                    return False
                findings.current[node.path], findings.ambiguous[node.path] = None, undecided.ids
        if findings.current[node.path] is None:
            self._absent.add(node)
        return True

    async def _decide_container(self, node: Node) -> bool:
        assert node.expansion and node.inner
        before = node.expansion
        await self._evaluate(node)
        if not is_known(node.leads_to):
            await self._contexts.places.learn()
            await self._evaluate(node)
        self._contexts.redact.learn(list(node.expansion.scope.secrets))
        if node.expansion.tentative:
            self._absent.add(node)
            return True
        if before.tentative or before.names != node.expansion.names or await self._recall(node):
            # Its values were read since the graph was built, so the next one has the right members.
            self._reshaped = True
            return False
        await together(map(self._visit, node.members))
        if not self._absent.isdisjoint(node.members):
            self._absent.add(node)
        return self._put_off.isdisjoint(node.members)

    async def _recall(self, node: Node) -> bool:
        """True if the group is to be expanded again, with other data."""
        kind = node.type
        assert isinstance(kind, Container) and node.expansion and node.inner
        recalled, path = self.findings.recalled, node.path
        if (
            type(kind).recall is Container.recall
            or path in self._recalled
            or not self._stocks.at(None).is_ahead
        ):
            return False
        if not node.inner.nodes and path not in self._empty:
            # One member shows the paths that the others would have had.
            self._empty[path], recalled[path] = node.expansion, node.expansion.data | {"size": 1}
            return True
        self._recalled.add(path)
        expansion, sampled = self._empty.get(path, node.expansion), recalled.pop(path, None)
        if node.inner.nodes:
            members = Members(node, self._stocks, self._ledger)
            data = await self._contexts.offload(partial(kind.recall, expansion, members))
            recalled.update({} if data == expansion.data else {path: data})
        return bool(sampled) or path in recalled

    async def _evaluate(self, node: Node) -> None:
        while True:
            facts = self.facts()
            async with self._rereading.evaluated(node, facts):
                await together(self._read(record, names) for record, names in facts.unread.items())
            if not facts.unread:
                return

    async def _read(self, record: Record, names: dict[str, None]) -> None:
        values = await read_attributes(self._contexts, record, names)
        if values is None:
            self.findings.current[record.path] = None
        record.attributes = {**record.attributes, **(values or {})}

    async def _place(self, node: Node) -> Record | None:
        """The record that the resource is to go by, if it has any."""
        kind = node.type
        known = [
            r for r in self._ledger.at(node.path) if r.type == kind.name and not (r.is_going or r.copy_of)
        ]
        known = [r for r in known if self._ledger.project_at(r.place) == self._ledger.project_at(node.place)]
        want = await self.fitter(node.place).want(node, known)
        if (external_id := node.definition.external_id) is not None:
            return await self._use(replace(want, props={}, pins={}, policy=Policy.EXTERNAL), external_id)
        if kind.carries_marker and not kind.collection and is_known(want.props):
            await self._look_below(want)
        standing = [record for record in known if record.physical_id and not record.external]
        right = next((r for r in standing if r.props == as_applied(kind, want.props, r)), None)
        if right and kind.carries_marker and right.tenure is Tenure.MARKED:
            trace = self._stocks.at(node.place).objects.get(right.physical_id)
            right = right if trace and not trace.is_going else None
        adoption = self._goal.adopt.get(node.path)
        if adoption and object_key(node.path, adoption.id) in self._ledger.head.spent_adoptions:
            adoption = None
        former = self.set_aside.get(node.path)
        data = former.data if former else {}

        copies = (
            await self.chooser(node.place).marked(node, want, data, served=bool(right))
            if kind.carries_marker
            else []
        )
        is_open = not copies and all(each.recovered for each in known)
        if adoption and is_open and (adopted := await self._adopt(want, adoption)):
            return adopted
        if not kind.in_cloud:
            return await self._assume(node, want, standing)
        if not (kind.carries_marker or right or any(r.doubt or r.posting for r in known)):
            copies = await self._unmarked(node, want, data, standing)
        if not copies:
            return right or next(iter(standing), None)
        self._accept(copies, former)
        if (
            adoption
            and adoption.id != copies[0].record.physical_id
            and not await self._exists(want, adoption)
        ):
            self._ledger.head.spent_adoptions.append(object_key(node.path, adoption.id))
        if right:  # of two that fit, a plan keeps the one with the higher serial
            for each in copies:
                each.record.serial = right.serial - 1
        return right or copies[0].record

    async def _unmarked(self, node: Node, want: Want, data: Json, standing: list[Record]) -> list[Candidate]:
        """A record's object that is gone shows that it was replaced, perhaps under the same id."""
        gone = [old for old in standing if await want.type.read(await self._contexts.enter(old)) is None]
        copies = await self.chooser(node.place).unmarked(node, want, data, gone)
        for old in gone if copies else ():
            self._ledger.remove(old)
        return copies

    async def _look_below(self, want: Want) -> None:
        stock = self._stocks.at(want.place)
        ctx = await self._contexts.enter(self.fitter(want.place).record(want, ""))
        if found := await stock.below(want.type, ctx):
            posted = {record.marker_id for record in self._ledger if record.may_exist}
            stock.free |= {trace.id: trace for trace in found if trace.mark not in posted}

    def _accept(self, copies: list[Candidate], former: Record | None) -> None:
        for each in reversed(copies):
            # A replacement that is in an error state has never taken over.
            older = (other for other in copies if other.trace.created < each.trace.created)
            failed = "error" in each.trace.status and any("error" not in o.trace.status for o in older)
            if former and former.marker_id == each.record.marker_id:
                each.record.doubt = former.doubt
            self.fitter(each.record.place).accept(each, unfinished=failed)
        self.findings.copies[copies[0].record.path] = copies

    async def _assume(self, node: Node, want: Want, standing: list[Record]) -> Record | None:
        """A resource without a cloud object leaves no trace. It is made again, if all before it is there."""
        kept = decide(node.type, want.props, standing, {}) if standing else None
        if kept and (kept.action is not Action.REPLACE or kept.note):
            return kept.record
        if not is_known(want.props) or not self._absent.isdisjoint(_before(node)):
            return None
        try:
            record = (candidate := await self.fitter(want.place).make_up(want)).record
        except Blocked:
            return None
        if not all(part.optional or key in record.parts for key, part in node.type.parts(want.props).items()):
            return None  # it cannot have been complete without them
        if node.type.replaced_by_every_update(want.props):
            record.revision = self._goal.revision(self._ledger.head.salt)
        record.recovered = Recovered.STAND_IN if node.type.generates_secret else Recovered.MATCHED
        self.findings.assumed[node.path] = record
        return self.fitter(want.place).accept(candidate)

    async def _use(self, want: Want, external_id: Any) -> Record | None:
        if not isinstance(external_id, str):
            return None
        self._stocks.at(want.place).free.pop(external_id, None)
        held = (record for record in self._ledger.at(want.path) if record.physical_id == external_id)
        return next(held, None) or await self._adopt(want, Adoption(external_id))

    async def _adopt(self, want: Want, adoption: Adoption) -> Record | None:
        """What the spec names, and no marker shows to have been the Stack's."""
        if not is_known(want.props):
            return None
        try:
            candidate = await inspect(self._contexts, self.fitter(want.place).names, want, adoption)
        except Blocked:
            return None
        finally:
            prospects = self._contexts.prospects.candidates
            for record in [each for each in prospects.values() if each.path == want.path]:
                del prospects[record.id]
        record = candidate.record
        if want.type.carries_marker or record.external or candidate.differences:
            self.findings.borrowed.append(record)
            self._ledger.put(record)
            return record
        record.tenure, record.recovered = Tenure.UNMARKED, Recovered.MATCHED
        given = Candidate(want, record, Trace(want.type, {"id": adoption.id}, {}), by="spec.adopt")
        self.findings.copies[want.path] = [given]
        return self.fitter(want.place).accept(given)

    async def _exists(self, want: Want, adoption: Adoption) -> bool:
        ctx = await self._contexts.enter(self.fitter(want.place).record(want, adoption.id))
        with suppress(Blocked):
            return await ctx.type.read(ctx) is not None
        return False


def _before(node: Node) -> Iterable[Node]:
    return (other for each in node.lineage() for other in each.depends_on)
