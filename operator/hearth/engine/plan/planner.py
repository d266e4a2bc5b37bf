"""The one planner. It surveys the graph, asks the cloud for what the survey lacked, and surveys again.

A plan reads and never changes the cloud. `hearth plan` stops there; the operator goes on to carry it out, and
has each item decided once more when all that it depends on is known.
"""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hearth.cloud.wire import Identity
from hearth.engine.graph.build import build
from hearth.engine.graph.evaluate import attribute_to
from hearth.engine.graph.implicit import add_implicit_edges
from hearth.engine.graph.nodes import Facts, Graph, Node
from hearth.engine.graph.offline import evaluate_outputs, render, runaway
from hearth.engine.graph.peers import GraphPeers
from hearth.engine.ledger.ledger import ancestors
from hearth.engine.model import lifecycle
from hearth.engine.model.goals import Adoption, Apply, digest, object_key
from hearth.engine.model.record import Place, Record, Recovered
from hearth.engine.model.report import Change
from hearth.engine.plan.adoption import inspect
from hearth.engine.plan.decisions import Differences
from hearth.engine.plan.items import PlanFacts, PlanItem, read_attributes
from hearth.engine.plan.losses import Losses, loss_checks
from hearth.engine.plan.names import Name
from hearth.engine.plan.namesakes import Namesakes
from hearth.engine.plan.predecessors import Lookout
from hearth.engine.plan.relinking import rename_links
from hearth.engine.plan.rereading import Rereading
from hearth.engine.plan.services import ServiceChecks
from hearth.engine.plan.survey import Knowledge, Survey, check_immutable
from hearth.engine.plan.upheavals import Upheavals
from hearth.engine.plan.wants import Want
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import Question, Subject
from hearth.resources.core.outcomes import Blocked
from hearth.resources.helpers.lookups import CONSTRAINTS
from hearth.template.data.errors import Problem, TemplateError, suggestion
from hearth.template.data.values import UNKNOWN, Unknown
from hearth.template.files.bundle import StackIdentity
from hearth.template.library import Library

Ask = Callable[[Subject, Callable[[], Awaitable[None]]], Awaitable[None]]
"""Runs one question to the cloud: the operator repeats it until it is answered; `hearth plan` does not."""
_Unresolved = Mapping[tuple[Place | None, Name], list[Node]]


class Planner(Knowledge):
    graph: Graph
    namesakes: Namesakes
    moves: Sequence[Change] = ()
    """Those that the ledger's paths already reflect."""

    def __init__(self, contexts: Contexts, goal: Apply, differences: Differences, ask: Ask) -> None:
        super().__init__(contexts, goal, differences)
        self._put, self._ledger = ask, contexts.ledger
        self.items: dict[str, PlanItem] = {}
        self._rereading = Rereading(contexts)
        self._services = ServiceChecks(contexts.login)
        self.losses: Losses = {}
        self.upheavals = Upheavals(contexts)
        self.renamed: list[Change] = []
        contexts.prospects.candidates = {}

    def begin(self, library: Library, cloud: Identity) -> StackIdentity:
        """Sets what the template is evaluated with, apart from the cloud's zones."""
        head = self._ledger.head
        stack_id = self.goal.stack_id or head.stack_id
        stack = StackIdentity(self.goal.stack_name, stack_id, cloud.project_id, cloud.region or UNKNOWN)
        self.contexts.memory.root = f"{stack.name}/{stack.id}"
        self.contexts.places.needs_zones = library.needs_zones
        self._pin_chance(library)
        return stack

    async def plan(self, library: Library, cloud: Identity) -> None:
        """Raises `TemplateError`."""
        head, stack, looks = self._ledger.head, self.begin(library, cloud), 0
        lookout = Lookout(self.contexts, self.goal)
        while True:
            survey = await self.contexts.offload(partial(self._survey, library, stack))
            looks += 1
            if library.needs_zones and not isinstance(stack.availability_zones, list):
                stack = replace(stack, availability_zones=await self.zones())
                continue
            if await self._learn_places():
                continue
            # Only a resource that exists can turn out differently for a name that was not resolved yet.
            names = self._names_to_check(survey)
            matter = any(self._has_past(node) for nodes in names.values() for node in nodes)
            new = (item for item in self.items.values() if not item.decision.record)
            learnt = await self._learn(survey, names, new, lookout.questions(self.graph.nodes.values()))
            if not (learnt or matter or (survey.names_own and looks == 1) or await self._look_further()):
                break
        if head.applied_revision != self.revision:
            await self.contexts.offload(self._check_outputs)
        items, obsolete = self.items.values(), (record for record, _ in self.obsolete())
        losses = loss_checks(self.contexts, items, obsolete, self.losses)
        await self._ask(
            [*self._constraints(), *self._services.questions(items), *losses, *self.upheavals.checks()]
        )

    async def reconsider(self, node: Node) -> PlanItem:
        """Decide an item again, now that all that it depends on is in place."""
        while True:
            survey = Survey(self, self.items)
            async with self._rereading.evaluated(node, survey):
                try:
                    survey.visit(node)
                except TemplateError as error:
                    raise TemplateError(*(attribute_to(node, each) for each in error.problems)) from None
                item = self.items[node.path]
                if not await self._learn(survey, survey.unresolved, [item]) and not survey.unresolved:
                    return item

    def obsolete(self) -> Iterator[tuple[Record, bool]]:
        """The records, parts aside, that no item keeps or replaces, each with whether that is certain."""
        for record in self._ledger:
            # What a recovery could not place waits for new inputs, which may well have a path for it.
            unplaced = record.recovered is Recovered.UNPLACED and not record.is_going
            if record.owner or (unplaced and self.revision == self._ledger.head.applied_revision):
                continue
            item = self.items.get(record.path)
            if item is None:
                yield record, not self._undecided_above(record.path)
            elif record is not item.decision.record:
                yield record, True
            elif item.want.spare and not record.spare:
                yield record, True  # a member that the group has outgrown, and which stands in as a spare
            elif not item.node.certain:
                yield record, False

    async def _learn_places(self) -> bool:
        """True if that outdates the survey. It comes first, since an old way may be closed by now."""
        places, wanted = self.contexts.places, dict[str, Place | Unknown | None]()
        for path, node in self.graph.nodes.items():
            wanted[path] = node.leads_to if node.inner else node.place if node.is_placed else UNKNOWN
        questions = list(places.questions()) or list(places.changes(wanted))
        await self._ask(questions)
        return bool(questions)

    async def _look_further(self) -> bool:
        """True if what the changes do to other objects outdates the survey."""
        going = [record for record, certain in self.obsolete() if certain]
        if renamed := rename_links(self.contexts.records, self.items, going):
            self.renamed += renamed
            return True
        await self._ask(list(self.upheavals.questions(self.items, going)))
        return self.upheavals.outdates_the_survey()

    def _undecided_above(self, path: str) -> bool:
        for above in ancestors(path):
            if node := self.graph.nodes.get(above):
                return node.broken or bool(node.expansion and node.expansion.tentative)
        return False

    def _pin_chance(self, library: Library) -> None:
        """New values for `random()` and `now()` are a change, which only new inputs may cause."""
        head = self._ledger.head
        if not library.mentions("yaql"):
            return
        if self.revision not in head.planned_at:
            applied = {key: at for key, at in head.planned_at.items() if key == head.applied_revision}
            head.planned_at = applied | {self.revision: self.contexts.host.now()}
            self._ledger.put_head()
        library.runner.seed = digest([head.salt, self.revision])
        library.runner.now = head.planned_at[self.revision]

    def _survey(self, library: Library, stack: StackIdentity) -> Survey:
        self._release()
        scope = library.root(stack)
        self.contexts.redact.learn(list(scope.secrets))
        check_immutable(scope, self._ledger.head.immutable)
        survey = Survey(self, {})
        self.graph, self.items = build(scope, survey, library), survey.items
        self._check_adoptions()
        facts = PlanFacts(self._ledger, self.items)
        add_implicit_edges(self.graph, peers := GraphPeers(self.graph, facts))
        self.namesakes = Namesakes(self.graph, peers, facts)
        survey.memo.clear()
        return survey

    def _check_outputs(self) -> None:
        """As `hearth validate` does: one that passes a limit only with the cloud's values fails by itself."""
        contexts, goal = self.contexts, self.goal
        if runaway(evaluate_outputs(self.graph, Facts())):
            rendering = render(goal.bundle, goal.stack_name, contexts.host.limits, masker=contexts.redact)
            if refusal := runaway(rendering.outputs):
                raise refusal

    def _release(self) -> None:
        """The last survey now only tells names. Its values would stay until a collection finds its cycles."""
        for item in self.items.values():
            item.want.props = {}
        if self.items:
            self.graph.release()

    def _check_adoptions(self) -> None:
        for path, adoption in self.goal.adopt.items():
            if path in self.graph.nodes or self._undecided_above(path) or self._ledger.at(path):
                continue
            if object_key(path, adoption.id) not in self._ledger.head.spent_adoptions:
                near = suggestion(path, self.graph.nodes)
                raise TemplateError(Problem(f"There is no resource {path} to adopt an object as.{near}"))

    def _has_past(self, node: Node) -> bool:
        may_be_renamed = node.type.is_link and self._ledger.head.applied_revision
        return bool(self._ledger.at(node.path) or self.items[node.path].adopts or may_be_renamed)

    def _names_to_check(self, survey: Survey) -> _Unresolved:
        """A wrong name is told before anything is created, unless the Stack itself may yet make it right."""
        return {
            (place, name): certain
            for (place, name), nodes in survey.unresolved.items()
            if not self.namesakes.at(place).must_wait(*name)
            and (certain := [node for node in nodes if node.certain and not node.broken])
        }

    async def _learn(
        self,
        survey: Survey,
        names: _Unresolved,
        items: Iterable[PlanItem],
        beside: Iterable[Question] = (),
    ) -> bool:
        """True if anything other than names was learnt."""
        questions: list[Question] = []
        for record, unread in survey.unread.items():
            subject = Subject(record.path, record.type, topic=f"read {record.id}", place=record.place)
            questions.append((subject, partial(self._read, record, unread)))
        for want, adoption in survey.uninspected:
            questions.append((want.subject("adopt"), partial(self._inspect, want, adoption)))
        learns = bool(questions)
        for (place, name), nodes in names.items():
            subject = Subject(nodes[0].path, nodes[0].type_name, topic=":".join(name), place=place)
            questions.append((subject, partial(self._look_up, place, name, nodes)))
        await self._ask([*self._services.questions(items), *questions, *beside])
        return learns

    async def _ask(self, questions: list[Question]) -> None:
        await together(self._put(subject, question) for subject, question in questions)

    async def _look_up(self, place: Place | None, name: Name, nodes: list[Node]) -> None:
        namesakes = self.namesakes.at(place)
        find = partial(namesakes.of, *name, nodes)
        namesake = await self.contexts.offload(find) if namesakes.may_be_named(*name) else None
        await self.names.at(place).look_up(name, namesake)

    async def _read(self, record: Record, names: Mapping[str, None]) -> None:
        values = await read_attributes(self.contexts, record, names)
        if values is None:
            lifecycle.vanish(record)
            self.candidates.pop(record.path, None)
        else:
            record.attributes = {**record.attributes, **values}
        if record in self._ledger:
            self._ledger.put(record)
        if record.vanished and self.items[record.path].outcome:
            raise self.contexts.control.start_over()

    async def _inspect(self, want: Want, adoption: Adoption) -> None:
        self.candidates[want.path] = await inspect(self.contexts, self.names, want, adoption)
        self.names.adopting.add(adoption.id)

    async def zones(self) -> list[Any]:
        return await self.contexts.login.zones()

    def _constraints(self) -> Iterator[Question]:
        """Custom constraints on parameters. A value in use stays good, even if its image is retired."""
        if self._ledger.head.applied_revision == self.revision:
            return
        asked = {(record.place, key) for record in self._ledger for key in record.pins}
        frames = [self.graph.root, *(n.inner for n in self.graph.nodes.values() if n.inner and n.certain)]
        for frame in frames:
            if isinstance(place := frame.parent.leads_to if frame.parent else None, Unknown):
                continue
            path, namesakes = frame.parent.path if frame.parent else "", self.namesakes.at(place)
            for check in frame.scope.checks:
                values = check.value if isinstance(check.value, list) else [check.value]
                kind = CONSTRAINTS.get(check.constraint)
                for name in ((kind, str(value)) for value in values if kind and value not in ("", None)):
                    if (place, ":".join(name)) not in asked and not namesakes.may_be_named(*name):
                        asked.add((place, ":".join(name)))
                        subject = Subject(path, topic=":".join(name), place=place)
                        yield subject, partial(self._check_parameter, check.parameter, place, name)

    async def _check_parameter(self, parameter: str, place: Place | None, name: Name) -> None:
        try:
            await self.names.at(place).look_up(name)
        except Blocked as blocked:
            raise Blocked(blocked.reason, f"Parameter {parameter}: {blocked}") from None
