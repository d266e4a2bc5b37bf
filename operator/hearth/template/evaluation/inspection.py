"""Looks through one scope's expressions before any resource exists: for mistakes, and for references."""

from dataclasses import dataclass, field, replace
from typing import Any

from hearth.template.data.errors import LimitExceeded, Location, Problem, Refusal, TemplateError, kind, placed
from hearth.template.data.sizes import ITEM_BYTES, text_size
from hearth.template.data.values import UNKNOWN, Unknown, Value
from hearth.template.evaluation.evaluator import Evaluation, LimitError, ScopeView
from hearth.template.functions import lookups, loops
from hearth.template.syntax.expressions import OMITTED, Call, Given, If, Literal, Mistake, Node, children

# The graph, the plan and the ledger each spell it out, and generated names hold it too.
_COPIES_OF_A_PATH = 4


@dataclass(frozen=True, slots=True)
class Inspected:
    """Whose expression is being looked at."""

    # Empty for an output or a condition.
    resource: str = ""
    # False under an undecided condition: a mistake there may never matter, so it is only a warning.
    certain: bool = True
    # False in a resource whose condition is false, where only syntax counts.
    enabled: bool = True
    references: dict[str, None] = field(default_factory=dict)


class Inspection:
    def __init__(self, context: ScopeView) -> None:
        self.context = context
        self._run = Evaluation(context, "survey")
        self.problems: list[Problem] = []
        self.attribute_uses: list[tuple[str, str, Location]] = []
        self.decided = True

    def pay(self, size: int) -> None:
        with placed(Location(self.context.template.name), LimitError):
            self._run.spend(size)

    def pay_for_template(self) -> None:
        """Going through a template's entries is work even if they hold nothing, in each of many scopes."""
        template = self.context.template
        resources, around = template.resources.values(), "/".join(self.context.path)
        entries = len(template.parameters) + len(template.conditions) + len(resources) + len(template.outputs)
        extras = sum(4 * len(each.depends_on) + 10 * len(each.fields) for each in resources)
        paths = sum(text_size(around + each.name) for each in resources)
        words = (word for each in resources for word in (each.type, *each.depends_on, *each.properties))
        self.pay(ITEM_BYTES * (5 * entries + extras))
        self.pay(_COPIES_OF_A_PATH * paths + sum(map(text_size, words)))

    def report(self, message: str, location: Location | None, site: Inspected) -> None:
        problem = Problem(message, location, site.resource)
        if site.certain:
            self.problems.append(problem)
        else:
            self.context.shared.library.warn(problem)

    def truth(self, node: Node, location: Location, site: Inspected) -> bool | Unknown:
        self.walk(node, location, site)
        value = self._value(node, location, site, condition=True)
        self.decided &= not (value and isinstance(value.data, Unknown))
        return value.data if value and isinstance(value.data, bool) else UNKNOWN

    def constant(self, node: Node, location: Location, site: Inspected, what: str) -> Any:
        """A value that is needed before any resource exists."""
        self._run.secret = False
        if isinstance(node, Literal):
            return node.data
        if (value := self._value(node, location, site)) is None:
            return UNKNOWN
        if isinstance(value.data, Unknown):
            self.decided = False
            if self._run.read_resources:
                self.report(f"{what} cannot be computed from a resource.", location, site)
        return None if value.data is OMITTED else value.data

    def _value(self, node: Node, place: Location, site: Inspected, condition: bool = False) -> Value | None:
        """None once its mistakes are reported."""
        try:
            return self._run.value(node, place, condition=condition)
        except LimitError:
            raise
        except TemplateError as error:
            for problem in error.problems:
                self.report(problem.message, problem.location, site)
            return None

    def walk(self, node: Node, location: Location, site: Inspected) -> None:
        if isinstance(node, Literal):
            return
        try:
            self._run.spend(ITEM_BYTES)
            if isinstance(node, Call) and site.enabled:
                self._call(node, site)
        except LimitExceeded as refusal:
            place = getattr(node, "location", location)
            raise LimitError(Problem(str(refusal), place, site.resource)) from None
        match node:
            case Call():
                self.walk(node.arguments, node.location, site)
            case Given() if not node.secret:
                self.walk(node.node, location, site)
            case If():
                self._branches(node, site)
            case Mistake() if node.syntax or site.enabled:
                self.report(node.message, node.location, site)
            case _:
                for item in children(node).values():
                    self.walk(item, location, site)

    def _branches(self, node: If, site: Inspected) -> None:
        decided = self.decided
        truth = self.truth(node.condition, node.location, site)
        if not site.enabled:
            self.decided = decided
        if isinstance(truth, Unknown):
            for branch in (node.then, node.otherwise):
                self.walk(branch, node.location, replace(site, certain=False))
        else:
            self.walk(node.then if truth else node.otherwise, node.location, site)

    def _call(self, node: Call, site: Inspected) -> None:
        try:
            if node.function is lookups.GET_RESOURCE:
                # In an output, Heat finds a bad name only when the output is read.
                if site.resource:
                    self._reference(node.arguments, node.location, site)
            elif any(node.function is reader for reader in lookups.ATTRIBUTE_READERS):
                self._attribute(node, site)
            elif node.function is loops.YAQL:
                expression = children(node.arguments)["expression"]
                if isinstance(expression, Literal):
                    self.context.shared.library.runner.check_yaql(expression.data)
        except LimitExceeded:
            raise
        except Refusal as refusal:
            self.report(f"{node.name}: {refusal}", node.location, site)

    def _reference(self, node: Node, location: Location, site: Inspected) -> str | None:
        name = self.constant(node, location, site, "A resource's name")
        if isinstance(name, Unknown):
            return None
        if not isinstance(name, str):
            raise Refusal(f"The resource's name must be text, not {kind(name)}.")
        self._run.check_resource(name)
        site.references[name] = None
        return name

    def _attribute(self, node: Call, site: Inspected) -> None:
        arguments = children(node.arguments)
        name = self._reference(arguments[0], node.location, site)
        if name is None or 1 not in arguments:
            return
        if (attribute := self._value(arguments[1], node.location, site)) is None:
            return
        if isinstance(attribute.data, str):
            if site.certain and not attribute.secret:
                self.attribute_uses.append((name, attribute.data, node.location))
        elif not isinstance(attribute.data, Unknown) and (
            attribute.data not in (None, OMITTED) or node.function is not lookups.GET_ATTR_OR_ALL
        ):
            raise Refusal(f"The attribute's name must be text, not {kind(attribute.data)}.")
