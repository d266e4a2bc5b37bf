"""Says which objects are one resource's. It takes an object only if nothing else could be meant."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum

from hearth.cloud.collections import project_of
from hearth.cloud.markers import PATH_DIGITS, name_digest
from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Graph, Node
from hearth.engine.ledger.ledger import ancestors
from hearth.engine.model.goals import Apply
from hearth.engine.model.record import Record
from hearth.engine.plan.predecessors import is_generated, stem_of
from hearth.engine.plan.wants import Want, generated_name
from hearth.engine.recovery.candidates import Candidate, Fitter
from hearth.engine.recovery.listings import family
from hearth.engine.recovery.stock import Stock, Trace, place_of, values_in
from hearth.engine.runtime.context import Contexts, RecordContext
from hearth.engine.runtime.links import references
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.outcomes import Blocked, Waiting
from hearth.template.data.values import Unknown, is_known


class Stage(IntEnum):
    """How far a round goes. A later one is tried only when the earlier ones get no further."""

    EXACT = 0
    LOOSE = 1
    """An object that differs from the template will do, if it is the only one."""
    LAST = 2


class Undecided(Exception):
    """These objects may be the resource's. A later round may tell."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.ids = sorted(each.trace.id for each in candidates)


def _start(node: Node) -> str:
    return generated_name(stem_of(node), "0" * 12, node.type.name_limit)[:-13]


class Chooser:
    def __init__(self, contexts: Contexts, goal: Apply, stock: Stock, fitter: Fitter) -> None:
        self.stage = Stage.EXACT
        self.recorded_at: defaultdict[str, list[Trace]] = defaultdict(list)
        """By path, the objects of records that were set aside to be made anew."""
        self._contexts, self._goal, self._stock, self._fitter = contexts, goal, stock, fitter
        self._moved_from = {m.target: m.source for m in goal.moves if not (m.from_stack or m.to_stack)}
        self._by_likeness: dict[str, int] = {}
        """The objects that only their properties spoke for, each with its misfit."""
        self._elsewhere: Set[str] | None = None
        self._turn = asyncio.Lock()

    def survey(self, graph: Graph) -> None:
        """Before each round. An object that something points to is no other resource's."""
        stock, nodes = self._stock, [node for node in graph.nodes.values() if not node.inner]
        self._starts = Counter((family(node.type), _start(node)) for node in nodes)
        self._digests = {digest for node in nodes for digest in stock.digests(node.path)}
        self._paths = graph.nodes.keys()
        self._links: defaultdict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            for value in node.props.values() if node.type.in_cloud and not node.type.carries_marker else ():
                if isinstance(value, Unknown) and value.ref:
                    self._links[value.ref].append(node)

    async def marked(self, node: Node, want: Want, data: Json, *, served: bool) -> list[Candidate]:
        """Each copy, the one to keep first. `served` is for a resource whose record is still right."""
        stock, kind, given = self._stock, node.type, self._goal.adopt.get(node.path)
        certain = stock.free_of(kind, self._marked_for(node.path))
        named = [] if want.props.get("name") else self._unplaced(stock.generated(kind, _start(node)))
        own_start = self._starts[family(kind), _start(node)] == 1
        evidence = dict.fromkeys(named if own_start else (), "name") | dict.fromkeys(certain, "marker")
        if given and (pointed := stock.free.get(given.id)) and family(pointed.type) == family(kind):
            evidence[pointed] = "spec.adopt"
        if copies := [await self._try_on(want, trace, by, data) for trace, by in evidence.items()]:
            return _in_order(copies)
        untold = not stock.tells_paths or kind.fixed_marker or self._is_secret(node.path)
        return await self._alike(node, want, data) if untold and not served else []

    async def unmarked(self, node: Node, want: Want, data: Json, gone: Sequence[Record]) -> list[Candidate]:
        """For a type that can carry no marker. One that is tied to the ledger's objects is its own."""
        if not is_known(want.props):
            return []
        ctx = await self._contexts.enter(self._fitter.record(want, "", data))
        found = [Trace(node.type, each, {}) for each in await self._with_key(ctx, node)]
        own = any(self._is_own(each) for each in (*references(ctx.record), *values_in(ctx.data)))
        found = [trace for trace in found if not self._is_recorded(ctx, trace, gone)]
        if tied := [trace for trace in found if own or self._is_signed(trace) or self._stock.beside(trace)]:
            found = tied
        elif "name" in node.type.properties and not want.props.get("name"):
            found = [] if self._stock.tells_paths else await self._unheld(found)
        else:  # something else must show that the Stack has made what its ledger lacks
            found = await self._unheld(found) if self._stock.is_ahead or gone else []
        copies = [await self._try_on(want, trace, "key", ctx.data) for trace in found]
        # A namesake that is unlike the resource is someone else's.
        copies = [c for c in copies if (tied or c.misfit < 2) and not self._is_recorded(ctx, c.trace, gone)]
        best = [each for each in copies if each.misfit == min(other.misfit for other in copies)]
        if len(best) > 1:
            raise Undecided(best)
        older = (each for each in copies if each not in best and each.trace.name[:-13] == _start(node))
        return [*best, *(older if tied else ())]

    async def _with_key(self, ctx: RecordContext, node: Node) -> Sequence[Json]:
        kind, given = ctx.type, ctx.props.get("name")
        if "name" in kind.properties and not (given and isinstance(kind, KeyedType)):
            listed = [Trace(kind, each, {}) for each in await self._all_of(ctx)]
            owners = ("", ctx.props.get("tenant_id") or ctx.cloud.identity.project_id)
            listed = [each for each in listed if project_of(each.found) in owners]
            named = [t for t in listed if t.name == given] if given else self._generated_for(node, listed)
            if named:
                return [each.found for each in named]
        if found := await kind.find(ctx):
            return found
        with suppress(Blocked, Waiting):  # it may note the key that `find` goes by
            await kind.prepare(ctx)
            return await kind.find(ctx)
        return ()

    def _generated_for(self, node: Node, listed: Sequence[Trace]) -> list[Trace]:
        """Or else for a path that the template no longer has, since a move keeps the name."""
        start, kind = _start(node), family(node.type)
        here = [each for each in listed if is_generated(each.name) and each.name[:-13] == start]
        if any(map(self._is_signed, here)):
            return here
        return here + [t for t in listed if self._is_signed(t) and not self._starts[kind, t.name[:-13]]]

    def _is_signed(self, trace: Trace) -> bool:
        """Whether this ledger has generated its name."""
        sign = name_digest(self._contexts.ledger.head.id)
        return is_generated(trace.name) and trace.name[-12:].startswith(sign)

    async def _all_of(self, ctx: RecordContext) -> Sequence[Json]:
        if objects := place_of(ctx.type, ctx):
            return await self._stock.listings.of(objects)
        return [each.found for each in self._stock.links if each.type is ctx.type]

    async def _alike(self, node: Node, want: Want, data: Json) -> list[Candidate]:
        """By name and properties, for objects whose markers tell no path."""
        stock, kind, name = self._stock, node.type, want.props.get("name")
        if name or "name" not in kind.properties:
            pool = [] if isinstance(name, Unknown) else stock.named(family(kind), name or "")
        else:
            pool = stock.generated(kind, _start(node))
        pool = [t for t in pool if t.id in self._by_likeness] + self._unplaced(pool)
        pool += await self._handed_over(want) if kind.fixed_marker else []
        by = "name" if "name" in kind.properties else "properties"
        tried = [await self._try_on(want, trace, by, data) for trace in pool]
        # Without a name, an object that would have to be replaced has nothing in common with the resource.
        tried = [each for each in tried if each.misfit < 2 or by == "name"]
        free = [each for each in tried if each.trace.id not in self._by_likeness]
        if not free:
            if rivals := [each for each in tried if each.misfit <= self._by_likeness[each.trace.id]]:
                raise Undecided(rivals)
            return []
        best = [each for each in free if each.misfit == min(other.misfit for other in free)]
        if len(best) > 1 and self.stage is not Stage.EXACT:
            best = [each for each in best if await self._is_linked(node, each)] or best
        early = best[0].misfit and self.stage is Stage.EXACT
        if len(best) > 1 or early or best[0].trace.id in self._by_likeness:
            raise Undecided(best)
        self._by_likeness[best[0].trace.id] = best[0].misfit
        return best

    async def _is_linked(self, node: Node, candidate: Candidate) -> bool:
        """Whether the cloud has an attachment or the like that the template gives this resource."""
        own = Unknown(node.path)
        for link in self._links[node.path]:
            want = await self._fitter.want(link, ())
            props = {name: candidate.trace.id if each == own else each for name, each in want.props.items()}
            if is_known(props):
                ctx = await self._contexts.enter(self._fitter.record(replace(want, props=props), ""))
                if await ctx.type.find(ctx):
                    return True
        return False

    async def _handed_over(self, want: Want) -> list[Trace]:
        """An object with a fixed marker is part of the first that it names, whose marker speaks for it."""
        parent = next(iter(references(self._fitter.record(want, ""))), "")
        inside = self._stock.strangers[family(want.type)] if self._is_own(parent) else []
        return await self._unheld([each for each in inside if parent in values_in(each.found)])

    async def _try_on(self, want: Want, trace: Trace, by: str, data: Json) -> Candidate:
        await asyncio.sleep(0)  # there may be many, and most are compared without a call
        candidate = await self._fitter.try_on(want, trace, data)
        candidate.by = by
        return candidate

    def _marked_for(self, path: str) -> Iterator[Trace]:
        """Also under a former path, since the template may have a move that was never made."""
        yield from (here := [*self._stock.marked_for(path), *self.recorded_at[path]])
        for above in () if here else (path, *ancestors(path)):
            if above in self._moved_from:
                former = self._moved_from[above] + path.removeprefix(above)
                yield from () if former in self._paths else self._stock.marked_for(former)

    def _unplaced(self, traces: Sequence[Trace]) -> list[Trace]:
        free = (each for each in traces if each.id in self._stock.free and not each.is_going)
        return [each for each in free if each.mark[:PATH_DIGITS] not in self._digests]

    def _is_secret(self, path: str) -> bool:
        return self._contexts.redact.path(path) != path

    def _is_own(self, object_id: str) -> bool:
        return object_id in self._stock.objects

    def _is_recorded(self, ctx: RecordContext, trace: Trace, gone: Sequence[Record]) -> bool:
        others = (
            r
            for r in ctx.ledger.with_id_at(ctx.record.place, trace.id)
            if r.type == ctx.type_name and r not in gone
        )
        if self._is_signed(trace):  # a chosen id may have passed to an object at another path
            others = (r for r in others if r.name == trace.name)
        keys = (ctx.type.natural_key(self._contexts.of(each)) for each in others if each.props)
        return any(not ctx.type.shares_ids or key == ctx.type.natural_key(ctx) for key in keys)

    async def _unheld(self, traces: list[Trace]) -> list[Trace]:
        """Without those that another Stack of the cluster has."""
        async with self._turn:
            if traces and self._elsewhere is None and (home := self._contexts.host.home):
                self._elsewhere = await home.held_elsewhere(
                    (await self._contexts.login(self._stock.place)).identity
                )
        return [each for each in traces if each.id not in (self._elsewhere or ())]


def _in_order(copies: list[Candidate]) -> list[Candidate]:
    """Several are left by a replacement that was under way. Of two that fit, the newer was to stay."""
    copies.sort(key=lambda each: each.trace.created, reverse=True)
    copies.sort(key=lambda each: (each.by != "spec.adopt", each.misfit))
    first, *others = copies
    rivals = [
        each
        for each in others
        if each.misfit == first.misfit == 0
        and (
            first.by != "marker"
            or first.trace.created == each.trace.created
            or first.trace.mark == each.trace.mark
        )
    ]
    if rivals and first.by != "spec.adopt":
        raise Undecided([first, *rivals])
    return copies
