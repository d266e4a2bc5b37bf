"""One look at the graph: decides an item for each node from what is known, and notes what it lacked."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from hearth.engine.graph.nodes import Facts, Nesting, Node
from hearth.engine.model.entries import Entries
from hearth.engine.model.goals import Adoption, Apply, digest, object_key
from hearth.engine.model.record import Place, Policy, Record, Recovered, Tenure
from hearth.engine.model.report import Action
from hearth.engine.model.states import Stage
from hearth.engine.plan.adoption import Candidate
from hearth.engine.plan.decisions import Decision, Differences, as_applied, decide
from hearth.engine.plan.items import PlanFacts, PlanItem
from hearth.engine.plan.names import Name, Names
from hearth.engine.plan.namesakes import Namesakes
from hearth.engine.plan.pacing import pace
from hearth.engine.plan.restrictions import check_restrictions
from hearth.engine.plan.undoing import to_go_back_to
from hearth.engine.plan.upheavals import displace
from hearth.engine.plan.wants import Want
from hearth.engine.runtime.context import Contexts
from hearth.resources.core.base import Signals
from hearth.resources.core.container import Container
from hearth.resources.core.schema import Difference
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import is_known
from hearth.template.evaluation.scope import Scope


class Knowledge:
    """What the surveys of one attempt share."""

    def __init__(self, contexts: Contexts, goal: Apply, differences: Differences) -> None:
        self.contexts, self.goal, self.differences = contexts, goal, differences
        self.revision = goal.revision(contexts.ledger.head.salt)
        self.names = Names(contexts.login, promised=contexts.host.promised)
        self.to_replace, self.to_abandon = Entries(goal.replace), Entries(goal.abandon)
        self.candidates: dict[str, Candidate] = {}
        self.namesakes: Namesakes | None = None
        """From the last whole survey."""
        self.has_relay = False


def fingerprints(scope: Scope) -> dict[str, str]:
    return {name: digest(value) for name, value in scope.immutable.items() if is_known(value)}


def check_immutable(scope: Scope, before: Mapping[str, str]) -> None:
    if changed := [name for name, now in fingerprints(scope).items() if before.get(name, now) != now]:
        problems = (Problem(f"The parameter {name} is immutable, and has changed.") for name in changed)
        raise TemplateError(*problems)


class Survey(PlanFacts):
    def __init__(self, knowledge: Knowledge, items: dict[str, PlanItem]) -> None:
        super().__init__(knowledge.contexts.ledger, items, knowledge.contexts.places)
        self._knowledge, self._contexts, self._goal = knowledge, knowledge.contexts, knowledge.goal
        self.unresolved: dict[tuple[Place | None, Name], list[Node]] = {}
        self.uninspected: list[tuple[Want, Adoption]] = []
        self.names_own = False

    def nesting(self, node: Node) -> Nesting:
        nesting = super().nesting(node)
        while all(taken := [each.path != node.path for each in self.ledger.with_id(nesting.id)]) and taken:
            nesting = Facts(nesting.id).nesting(node)  # one that has moved away has kept this name and id
        if (adoption := self._goal.adopt.get(node.path)) and not self.container_record(node):
            return Nesting(adoption.name or nesting.name, adoption.id, adoption.data, created=True)
        return nesting

    def spares_needed(self, node: Node) -> int:
        paced = pace(node, self.items)
        return paced.spares if paced else 0

    def visit(self, node: Node) -> None:
        if not node.expansion:  # a container's members learn their own, value by value
            self._contexts.redact.learn_properties(node.type.properties, node.props, node.secret)
        want = Want(
            node.path,
            node.type,
            f"{node.frame.scope.identity.name}-{node.name}",
            {},
            policy=Policy(node.definition.deletion_policy),
            spare=any(each.frame.spare for each in node.lineage()),
            answers=self._requests_to_replace(node),
            outdated=self._knowledge.to_abandon.starting_with(f"{node.path}@"),
            place=self._place(node),
        )
        visit = self._container if isinstance(node.type, Container) else self._resource
        self.items[node.path] = item = visit(node, want)
        check_restrictions(self.ledger, item, self._knowledge.revision)
        signals, known = node.type.signals(node.props), self._knowledge
        known.has_relay |= node.type.relays(node.props)
        needs_listener = signals is Signals.REQUIRED or (signals is Signals.RELAYED and not known.has_relay)
        if needs_listener and not self._contexts.host.signal_url and not item.idle:
            advice = "the operator must run with --signal-listen and --signal-url"
            raise TemplateError(Problem(f"{node.type_name} needs signals: {advice}."))

    def _place(self, node: Node) -> Place | None:
        """Until that is known, it is taken to stay where it is."""
        return node.place if node.is_placed else next((r.place for r in self.ledger.at(node.path)), None)

    def _container(self, node: Node, want: Want) -> PlanItem:
        assert node.expansion
        self._contexts.redact.learn(list(node.expansion.scope.secrets))
        record = self.container_record(node)
        if record and record.was_ready:
            check_immutable(node.expansion.scope, record.props)
            return PlanItem(node, want, Decision(Action.KEEP, record))
        adopted = node.path in self._goal.adopt and not record
        return PlanItem(node, want, Decision(Action.ADOPT if adopted else Action.CREATE, record))

    def _resource(self, node: Node, want: Want) -> PlanItem:
        knowledge = self._knowledge
        copies = [copy for copy in self.ledger.at(node.path) if copy.id not in self._contexts.fates.doomed]
        if (external_id := node.definition.external_id) is not None:
            return self._external(node, want, copies, external_id)

        resolved = knowledge.names.at(want.place).resolve(
            node.type, node.props, copies, partial(self._own, node)
        )
        want.props, want.pins, want.secret = resolved.props, resolved.pins, sorted(node.secret)
        want.revision = knowledge.revision if node.type.replaced_by_every_update(want.props) else ""
        self.names_own |= resolved.names_own
        for name in resolved.missing if node.is_placed else ():
            self.unresolved.setdefault((want.place, name), []).append(node)

        copies = to_go_back_to(self.ledger.head, want, copies)
        if adoption := self._adoption(node, copies):
            candidate = self._candidate(want, adoption) if node.is_placed else None
            unasked = node.path not in self._goal.adopt and copies[0].tenure is not Tenure.RECLAIMABLE
            if candidate is None:
                return PlanItem(node, want, Decision(Action.REPLACE), adopts=adoption.id)
            differences = {candidate.record.id: candidate.differences}
            decision = decide(node.type, want.props, [candidate.record], differences)
            if decision.action is Action.KEEP and candidate.differences:
                names = ", ".join(difference.property for difference in candidate.differences)
                raise TemplateError(Problem(f"{adoption.id} differs in {names}, which cannot be changed."))
            return PlanItem(node, want, decision, candidate, adoption.id, unasked)

        prospects = self._contexts.prospects
        condemned = partial(_condemned, want, prospects.condemned)
        differing = self._outdated(node, copies) or knowledge.differences
        decision = decide(node.type, want.props, copies, differing, condemned)
        decision = displace(decision, prospects.displaced)
        want.props = as_applied(node.type, want.props, decision.kept)
        if decision.action is Action.KEEP and decision.record and self._parts_need_work(decision.record):
            decision = replace(decision, action=Action.UPDATE, note="one of its parts is to be mended")
        return PlanItem(node, want, decision)

    def _outdated(self, node: Node, copies: list[Record]) -> Differences:
        """The copies that observe an object which the plan has yet to unsettle."""
        outdated = {}
        for copy in copies if (name := node.type.observes) else ():
            for item in filter(None, (self.items.get(each.path) for each in self.ledger.with_id(copy.about))):
                if not item.outcome and item.decision.effects.keys() & item.want.type.unsettles:
                    outdated[copy.id] = [Difference(name, copy.about, None)]
        return outdated

    def _external(self, node: Node, want: Want, copies: list[Record], external_id: Any) -> PlanItem:
        want.policy = Policy.EXTERNAL
        if not isinstance(external_id, str):
            return PlanItem(node, want, Decision(Action.ADOPT))
        for copy in copies:
            usable = (
                copy.place == want.place
                and not copy.vanished
                and (copy.stage is Stage.READY or not copy.left)
            )
            if (copy.type, copy.physical_id) == (node.type.name, external_id) and usable:
                return PlanItem(node, want, Decision(Action.KEEP, copy))
        candidate = self._candidate(want, Adoption(external_id)) if node.is_placed else None
        decision = Decision(Action.KEEP, candidate.record if candidate else None)
        return PlanItem(node, want, decision, candidate, external_id)

    def _adoption(self, node: Node, copies: list[Record]) -> Adoption | None:
        own = [copy for copy in copies if not copy.external]
        adoption = self._goal.adopt.get(node.path)
        if adoption is None:
            # Taking `external_id` away offers the object to the Stack.
            if own or not copies or (copy := copies[0]).type != node.type.name:
                return None
            # One that was the Stack's own keeps its notes, such as which volumes a server must spare.
            return Adoption(copy.physical_id, data=copy.data if copy.left else {})
        spent = object_key(node.path, adoption.id) in self.ledger.head.spent_adoptions
        held = any(copy.physical_id == adoption.id for copy in self.ledger.at(node.path) if not copy.external)
        return None if spent or held else adoption

    def _candidate(self, want: Want, adoption: Adoption) -> Candidate | None:
        candidate = self._knowledge.candidates.get(want.path)
        if candidate and (candidate.record.props, candidate.record.place) == (want.props, want.place):
            return candidate
        if is_known(want.props):
            self.uninspected.append((want, adoption))
        return None

    def _own(self, node: Node, kind: str, value: str) -> Any:
        namesakes = self._knowledge.namesakes
        return (
            namesakes.at(node.place).stand_in(node.path, kind, value)
            if namesakes and node.is_placed
            else None
        )

    def _parts_need_work(self, record: Record) -> bool:
        for part in map(self.ledger.get, record.parts.values()):
            if not part or part.stage is not Stage.READY or part.recheck or part.vanished:
                return True
        return any(map(self._knowledge.differences.get, record.parts.values()))

    def _requests_to_replace(self, node: Node) -> list[str]:
        """Those that name it, and those that rightly name a nested stack around it."""
        if not self._goal.replace:
            return []
        entries = self._knowledge.to_replace
        own = entries.starting_with(f"{node.path}@")
        own += [f"@{r.id}" for r in self.ledger.at(node.path) if f"@{r.id}" in self._goal.replace]
        around = (self.container_record(each) for each in node.lineage() if each is not node)
        targets = {entry for record in around if record for entry in record.entries}
        # A nested stack keeps its id, so a further request adds `.2`, `.3` and so on.
        return own + [entry for target in sorted(targets) for entry in entries.latest(target)]


def _condemned(want: Want, by_others: Mapping[str, str], copy: Record) -> str:
    if copy.place != want.place:
        return f"it moves to {want.place}" if want.place else f"it leaves {copy.place}"
    for entry in want.answers:
        names_it = entry in copy.entries or not entry.startswith(f"{copy.path}@")
        if names_it and entry not in copy.answers:
            return "the replace annotation names it"
    if copy.recovered is Recovered.STAND_IN:
        return "its value was lost with the ledger"
    if want.revision and copy.revision != want.revision:
        return "every update replaces it"
    return by_others.get(copy.id, "")
