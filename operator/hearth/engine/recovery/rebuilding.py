"""Brings a copy of a ledger up to date with the cloud, from the listing to the last edge."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from hearth.cloud.errors import CloudError, Forbidden, Unavailable
from hearth.cloud.wire import Api
from hearth.engine.graph.implicit import add_implicit_edges
from hearth.engine.graph.nodes import Node
from hearth.engine.graph.peers import GraphPeers
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import Apply, object_key
from hearth.engine.model.record import Nest, Policy, Record, Recovered, Tenure
from hearth.engine.model.states import Ready
from hearth.engine.plan.baseline import Sieve
from hearth.engine.plan.keeping import keep_more
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.survey import fingerprints
from hearth.engine.recovery.leftovers import record_leftovers
from hearth.engine.recovery.matching import Matcher
from hearth.engine.recovery.outcome import Finding, Line, Match
from hearth.engine.recovery.stock import Stock, Stocks, Trace
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.control import together
from hearth.engine.runtime.events import Events
from hearth.engine.runtime.links import references
from hearth.engine.runtime.waits import Subject
from hearth.engine.steps.edges import Edges
from hearth.resources.core.base import ResourceType
from hearth.template.data.values import MASK
from hearth.template.files.bundle import StackIdentity
from hearth.template.library import Library


async def opened(contexts: Contexts, goal: Apply) -> tuple[Library, StackIdentity]:
    """The template, and what a plan would evaluate it with."""
    library = await contexts.offload(
        partial(Library, goal.bundle, contexts.host.limits, masker=contexts.redact)
    )
    planner = Planner(contexts, goal, {}, lambda _, question: question())
    stack = planner.begin(library, (await contexts.login()).identity)
    if library.mentions("Fn::GetAZs"):
        stack = replace(stack, availability_zones=await planner.zones())
    return library, stack


class Rebuilding:
    def __init__(self, contexts: Contexts, events: Events, goal: Apply | None) -> None:
        """Without a goal, no object is placed."""
        self._contexts, self._events, self._goal, self._ledger = contexts, events, goal, contexts.ledger
        self._lines: list[Line] = []

    async def run(
        self,
        may_skip: Callable[[CloudError], bool],
        used: Iterable[ResourceType] = (),
        awaited: Iterable[Api] = (),
    ) -> Match:
        """`may_skip` is asked about a kind that cannot be listed and that the Stack does not use, if its
        service is `awaited` or the Stack uses that. The kinds in `used` count as the Stack's.
        """
        async with Stocks(self._contexts, may_skip, awaited) as self._stocks:
            return await self._rebuild(used)

    async def _rebuild(self, used: Iterable[ResourceType]) -> Match:
        contexts, ledger, stocks = self._contexts, self._ledger, self._stocks
        # Provisional records may be all that still leads to a place.
        places = dict.fromkeys([None, *(record.place for record in ledger)])
        for record in ledger:
            if record.recovered and not record.is_going:
                ledger.remove(record)  # these inputs may match it better
        recorded = ((record.place, record.traits) for record in ledger if record.in_cloud)
        await stocks.require([*product(places, used), *recorded], places)
        matcher = Matcher(contexts, self._goal, stocks) if self._goal else None
        for stock in stocks:
            await self._set_aside_the_outdated(stock, matcher)
        if matcher and self._goal:
            await self._match(matcher, self._goal)
            await self._forget_the_gone(matcher)
            self._keep_what_is_shown(matcher)
            await self._join(matcher)
            self._describe(matcher)
        ambiguous = matcher.findings.ambiguous if matcher else {}
        disputed = {each: path for path, ids in ambiguous.items() for each in ids}
        leftovers = [each for stock in stocks for each in (await record_leftovers(contexts, stock)).items()]
        for record, trace in leftovers:
            if (
                matcher and trace.id in disputed
            ):  # only a delete goes on with it, and keeps what it may have to
                policy = matcher.graph.nodes[disputed[trace.id]].definition.deletion_policy
                keep_more(ledger, record, Policy(policy))
            else:
                self._lines.append(_line(record, Finding.UNPLACED, by="marker" if trace.marker else "key"))
        for record in matcher.findings.borrowed if matcher else ():
            ledger.remove(record)
        # Credentials that may not list a kind have made none of it.
        failures = [(stock.place, *each) for stock in stocks for each in stock.listings.failures.items()]
        causes = (Subject(place=at).located(str(e)) for at, _, e in failures if not isinstance(e, Forbidden))
        unchecked = dict.fromkeys(map(contexts.redact, (*causes, *contexts.places.closed.values())))
        unlisted = sorted({kind.name for _, kind, error in failures if isinstance(error, Unavailable)})
        return Match(ledger.head.id, list(map(self._masked, self._lines)), list(unchecked), unlisted)

    async def _set_aside_the_outdated(self, stock: Stock, matcher: Matcher | None) -> None:
        """Takes out of the stock what the ledger has. Records that the cloud has overtaken are made anew."""
        ledger, is_old = self._ledger, stock.is_ahead
        here = [record for record in ledger if self._stocks.at(record.place) is stock]
        by_mark = defaultdict(list)
        for trace in stock.objects.values():
            by_mark[trace.mark].append(trace)
        remade = [record for record in here if await self._was_remade(record, by_mark[record.marker_id])]
        # The owner of a part that has gone since may have been given another.
        parts = (r for r in here if is_old and r.owner and r.was_ready and r.tenure is Tenure.MARKED)
        gone = [r for r in parts if r.traits.carries_marker and r.physical_id not in stock.objects]
        outdated = set(map(ledger.whole, (*remade, *gone)))
        for record in here:
            if record not in ledger or record.container:
                continue
            own = stock.objects.get(record.physical_id) if record.traits.carries_marker else None
            moved = own and (record.left or own.mark != record.marker_id) and not record.remark
            if record.left and record.traits.is_link:  # it was given up along with what it joins
                moved = references(record).keys() <= stock.objects.keys()
            overtaken = is_old and not (record.was_ready or record.owner or record.is_going or record.copy_of)
            traces = [own] if own else by_mark[record.marker_id]
            moved = moved or record in outdated
            if matcher and (moved or (overtaken and (traces or not record.traits.carries_marker))):
                matcher.chooser(record.place).recorded_at[record.path] += traces
                matcher.set_aside[record.path] = record
                for each in (record, *ledger.parts_of(record)):
                    ledger.remove(each)
        for record in (each for each in here if each in ledger and each not in remade):
            stock.free.pop(record.physical_id if record.traits.carries_marker else "", None)
            # A second one with its marker is a sweep's to remove, or else a copy that someone has made.
            for trace in by_mark[record.marker_id] if record.was_ready or record.may_exist else ():
                stock.free.pop(trace.id, None)
            if not record.may_exist and (landed := by_mark[record.marker_id]):
                lifecycle.made(record, stock.free.pop(landed[0].id, landed[0]).id)
                ledger.put(record)

    async def _was_remade(self, record: Record, marked: list[Trace]) -> bool:
        """An object that has let go, or been repaired, has its old marker under a new id."""
        ids = {each.id for each in marked if not each.is_going}
        if not (ids and record.was_ready and record.physical_id) or record.physical_id in ids:
            return False
        ctx = await self._contexts.enter(record)
        return not (record.left or record.external) and await ctx.type.read(ctx) is None

    async def _match(self, matcher: Matcher, goal: Apply) -> None:
        contexts = self._contexts
        await matcher.match(*await opened(contexts, goal))
        sieve, nodes = Sieve(contexts, self._events), matcher.graph.nodes
        found = (each for copies in matcher.findings.copies.values() for each in copies if each.differences)
        await together(
            matcher.fitter(each.record.place).settle(each, nodes[each.record.path], sieve) for each in found
        )

    async def _forget_the_gone(self, matcher: Matcher) -> None:
        """Of what a plan would remove. A resource that merely lacks its object is drift, as before."""
        ledger, current = self._ledger, matcher.findings.current

        async def forget_if_gone(record: Record) -> None:
            ctx = await self._contexts.enter(record)
            # A server that is only soft-deleted reads as gone, but is listed, and holds on to its ports.
            is_listed = record.physical_id in self._stocks.at(record.place).objects
            if await ctx.type.read(ctx) is None and not (is_listed and record.traits.carries_marker):
                ledger.remove(record)
                self._lines.append(_line(record, Finding.GONE))

        def is_obsolete(record: Record) -> bool:
            whole = ledger.whole(record)
            return record.was_ready and current.get(whole.path) is not whole and not record.doubt

        old = (r for r in ledger if r.in_cloud and not (r.recovered or r.external) and is_obsolete(r))
        await together(map(forget_if_gone, list(old)))

    def _keep_what_is_shown(self, matcher: Matcher) -> None:
        """Where there was a ledger, a resource without an object may be new, unless a found one shows it."""
        ledger, findings, nodes = self._ledger, matcher.findings, matcher.graph.nodes
        with_parts = (path for path, record in findings.assumed.items() if record.parts)
        found = {nodes[path] for path in (*findings.copies, *with_parts)}
        if ledger.head.applied_revision or not found:
            queue = [*found, *(nodes[p] for p in findings.assumed if found.intersection(nodes[p].depends_on))]
            shown = set(queue)
            for node in queue:
                around = node.frame.parent.depends_on if node.frame.parent else []
                fresh = [each for each in (*node.depends_on, *around, *node.members) if each not in shown]
                shown.update(fresh)
                queue += fresh
            for path in [path for path in findings.assumed if nodes[path] not in shown]:
                ledger.remove(findings.assumed.pop(path))
                findings.current[path] = next(iter(ledger.at(path)), None)
        for path, former in matcher.set_aside.items():
            if former.doubt and not findings.current.get(path):  # its create call may still land
                ledger.put(former)

    async def _join(self, matcher: Matcher) -> None:
        """Records the nested stacks and groups, and the edges that a delete goes by."""
        ledger, findings, facts, graph = self._ledger, matcher.findings, matcher.facts(), matcher.graph
        await self._contexts.offload(lambda: add_implicit_edges(graph, GraphPeers(graph, facts)))
        for node in reversed(graph.nodes.values()):
            if node.expansion and not node.expansion.tentative and node.certain:
                record = facts.container_record(node)
                if record is None and any(findings.current.get(each.path) for each in node.members):
                    record = self._container(node)
                if record and (record.recovered or node.path in findings.recalled):
                    record.data = node.expansion.data
                    ledger.put(record)
                findings.current[node.path] = record
        # An edge to a record that does not exist holds nothing up.
        nothing = Record(id="none", serial=0, path="", type="", changed_at=0)
        edges = Edges(
            ledger, {node: findings.current.get(path) or nothing for path, node in graph.nodes.items()}
        )
        for path, node in graph.nodes.items():
            needs = [each for each in await edges.of(node) if each != nothing.id]
            for record in (each for each in ledger.at(path) if each.recovered):
                is_current = record is findings.current.get(path)
                record.needs = [*needs, *record.parts.values()] if is_current else [*record.parts.values()]
                ledger.put(record)
                for part in ledger.parts_of(record) if is_current else ():
                    part.needs = list(needs)
                    ledger.put(part)
        await edges.drop_unused()

    def _container(self, node: Node) -> Record:
        assert node.expansion
        scope, records = node.expansion.scope, self._contexts.records
        record = records.new(node.path, node.type_name, role=Nest(), state=Ready())
        record.name, record.physical_id = scope.identity.name, str(scope.identity.id)
        record.props, record.policy = dict(fingerprints(scope)), Policy(node.definition.deletion_policy)
        record.recovered, record.adopted = Recovered.MATCHED, object_key(node.path, record.physical_id)
        return record

    def _describe(self, matcher: Matcher) -> None:
        findings = matcher.findings
        for path, node in matcher.graph.nodes.items():
            if ids := findings.ambiguous.get(path):
                self._lines.append(Line(path, node.type_name, Finding.AMBIGUOUS, candidates=tuple(ids)))
            elif path in findings.copies:
                self._lines += self._lines_of(matcher, path)
            elif record := findings.assumed.get(path):
                lost = node.type.unrecoverable(record.props)
                self._lines.append(Line(path, node.type_name, Finding.ASSUMED, lost=lost))
                self._lines += (_line(part, Finding.MATCHED) for part in self._ledger.parts_of(record))
            elif (
                not node.inner and node.certain and not (findings.current.get(path) or self._ledger.at(path))
            ):
                self._lines.append(Line(path, node.type_name, Finding.MISSING))

    def _lines_of(self, matcher: Matcher, path: str) -> Iterator[Line]:
        for each in matcher.findings.copies[path]:
            record = each.record
            finding = Finding.MATCHED if record is matcher.findings.current[path] else Finding.OLD_COPY
            differs = tuple(dict.fromkeys(difference.property for difference in each.differences))
            kept = (each.by == "spec.adopt" and record.data) or path in matcher.set_aside
            lost = "" if kept else record.declared.unrecoverable(record.props)
            yield replace(_line(record, finding, each.by), name=each.trace.name, differs=differs, lost=lost)
            yield from (replace(_line(part, finding, each.by), name="") for part in each.parts)

    def _masked(self, line: Line) -> Line:
        redact = self._contexts.redact
        return replace(
            line,
            path=redact.path(line.path),
            type=redact.type_name(line.type),
            id=redact(line.id),
            name=redact(line.name),
            candidates=tuple(map(redact, line.candidates)),
        )


def _line(record: Record, finding: Finding, by: str = "") -> Line:
    shown = MASK if record.traits.secret_reference else record.physical_id
    return Line(
        record.path, record.type, finding, shown, record.name if finding is Finding.UNPLACED else "", by
    )
