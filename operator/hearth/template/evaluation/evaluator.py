"""Evaluates expressions, and keeps track of whether anything secret was read."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hearth.template.data.errors import LimitExceeded, Location, Problem, Refusal, TemplateError, kind, quote
from hearth.template.data.sizes import ITEM_BYTES, Budget, measure
from hearth.template.data.values import UNKNOWN, Unknown, Value, derived_from
from hearth.template.evaluation.parsed import ParsedBundle
from hearth.template.functions.base import Resolver, Undecided, require
from hearth.template.secrets.secrecy import Secrecy
from hearth.template.syntax.expressions import OMITTED, Call, Given, If, ListOf, Literal, MapOf, Mistake, Node
from hearth.template.syntax.model import Template


class ExpressionError(TemplateError):
    """An expression is wrong, as opposed to an error that the resolver raised."""


class LimitError(TemplateError):
    """A limit was hit, so there is no point in looking for further mistakes."""


@dataclass(frozen=True)
class Shared:
    """What all the scopes under one root have in common."""

    library: ParsedBundle
    budget: Budget
    allow_missing: bool
    # Only what was given counts: defaults, and parameters that a template lacks, are unknown.
    given_only: bool


@dataclass(slots=True)
class ScopeView:
    """What expressions can see in one scope."""

    shared: Shared
    template: Template
    path: tuple[str, ...] = ()
    # Gives the parent resource's metadata, deletion_policy or update_policy.
    facade: Callable[[str], Value] | None = None
    # The template's own text was built from a secret.
    spliced: bool = False
    parameters: dict[str, Value] = field(default_factory=dict)
    disabled: set[str] = field(default_factory=set)
    conditions: dict[str, Value] = field(default_factory=dict)
    zones: Sequence[str] | Unknown = UNKNOWN

    @property
    def secrecy(self) -> Secrecy:
        return self.shared.library.secrecy

    def holds_secret(self, written: Any) -> bool:
        """Whether something that the template spells out came from a secret."""
        return self.spliced and self.secrecy.touches(written)


class Evaluation:
    """One piece of work, paid for from one account of the stack's budget.

    Without a resolver, whatever reads a resource is unknown.
    """

    def __init__(self, context: ScopeView, account: Hashable, resolver: Resolver | None = None) -> None:
        self.context = context
        self.limits = context.shared.library.limits
        self.secret = False
        self.read_resources = False
        self._resolver = resolver
        self.account = (context.path, account)
        self._open_conditions: list[str] = []
        self._size = 0
        self._secrets_read = 0
        context.shared.budget.reset(self.account)

    def value(self, node: Node, location: Location, *, condition: bool = False) -> Value:
        """Its data may be OMITTED. A `condition` (a boolean, a name or a function) gives its truth."""
        self.secret = self.read_resources = False
        self._size = 0
        try:
            data = self.truth(self._evaluate(node)) if condition else self._evaluate(node)
            if self.secret:
                self.context.secrecy.use(data)
            return Value(data, self.secret)
        except RecursionError:
            raise _error(self.limits.too_deep(), "", location) from None
        except Refusal as refusal:
            raise _error(refusal, "", location) from None

    def _evaluate(self, node: Node, positional: bool = False) -> Any:
        match node:
            case Literal():
                self._produce(node.size)
                self._taint(self.context.holds_secret(node.data))
                return node.data
            case Call():
                return self._call(node)
            case MapOf():
                self._produce(ITEM_BYTES)
                self._taint(self.context.holds_secret(list(node.items)))
                entries = ((key, self._evaluate(item)) for key, item in node.items.items())
                if positional:
                    return {key: None if item is OMITTED else item for key, item in entries}
                return {key: item for key, item in entries if item is not OMITTED}
            case ListOf():
                self._produce(ITEM_BYTES)
                items = [self._evaluate(item) for item in node.items]
                if positional:
                    return [None if item is OMITTED else item for item in items]
                return [item for item in items if item is not OMITTED]
            case If():
                return self._if(node)
            case Given():
                self._taint(node.secret)
                return self._evaluate(node.node)
            case Mistake():
                raise ExpressionError(Problem(node.message, node.location))

    def _call(self, node: Call) -> Any:
        size_before, read_before = self._size, self._secrets_read
        try:
            arguments = self._evaluate(node.arguments, node.function.positional)
            derived = self._secrets_read > read_before
            try:
                result = node.function.apply(None if arguments is OMITTED else arguments, self)
            except Undecided:
                result = UNKNOWN
            if result is UNKNOWN:
                result = derived_from(arguments)
            self._size = size_before
            self._produce(measure(result, self.limits))
            if derived:
                self.context.secrecy.derive(arguments, result)
        except Refusal as refusal:
            raise _error(refusal, f"{node.name}: ", node.location) from None
        except TemplateError as error:
            # The resolver does not know where it was asked from.
            error.problems = tuple(
                replace(each, location=each.location or node.location) for each in error.problems
            )
            raise
        return result

    def _if(self, node: If) -> Any:
        try:
            truth = self.truth(self._evaluate(node.condition))
        except Refusal as refusal:
            raise _error(refusal, f"{node.name}: ", node.location) from None
        if isinstance(truth, Unknown):
            return derived_from(truth)
        return self._evaluate(node.then if truth else node.otherwise)

    def _produce(self, size: int) -> None:
        """Counts data that is held at once, so that many large parts cannot make one huge value."""
        self._size += size
        self.spend(size)
        self.limits.afford(self._size)

    def _taint(self, secret: bool) -> None:
        self.secret |= secret
        self._secrets_read += secret

    # What functions use.

    def spend(self, size: int) -> None:
        """Charges work, in bytes, to the stack's budget."""
        self.context.shared.budget.spend(self.account, size)

    def quote(self, data: Any) -> str:
        return quote(data, self.secret)

    def read(self, value: Value) -> Any:
        self._taint(value.secret)
        return value.data

    def ask(self, question: Callable[[], Value]) -> Any:
        """Reads from the resolver, and pays for the nested outputs that it evaluates to answer."""
        budget = self.context.shared.budget
        before = budget.work
        value = question()
        if isinstance(value.data, list | dict):
            # Each item may have taken a look at one member of a group.
            self.spend(4 * ITEM_BYTES * len(value.data))
        budget.pass_on(self.account, budget.work - before)
        return self.read(value)

    def file(self, reference: str) -> str:
        return self.context.shared.library.files.read(self.context.template.base, reference, self.secret)

    def facade(self, part: str) -> Any:
        if self.context.facade is None:
            raise Refusal("Only a nested template has a parent resource to read.")
        return self.ask(partial(self.context.facade, part))

    def mappings(self) -> Any:
        return self.context.template.mappings

    def zones(self) -> list[str] | Unknown:
        zones = self.context.zones
        return UNKNOWN if isinstance(zones, Unknown) else list(zones)

    def yaql(self, expression: str, data: Any) -> Any:
        return self.context.shared.library.runner.yaql(expression, data, self.secret, self.account)

    def parameter(self, name: str, what: str = "parameter") -> Any:
        if name not in self.context.parameters:
            as_long = (each for each in self.context.parameters if abs(len(each) - len(name)) <= 1)
            # Heat's validation passes over this, but a slip of the finger is too plain a mistake.
            if self.context.shared.given_only and not self.context.template.hint("slip", name, as_long):
                raise Undecided
            raise self._no_such(what, name, self.context.parameters)
        return self.read(self.context.parameters[name])

    def check_resource(self, name: str) -> None:
        if name in self.context.disabled:
            raise Refusal(f"The resource {self.quote(name)} does not exist, because its condition is false.")
        if name not in self.context.template.resources:
            raise self._no_such("resource", name, self.context.template.resources)

    def resolver_for(self, name: Any) -> Resolver:
        self.check_resource(require(name, str, "The resource's name"))
        self.read_resources = True
        if self._resolver is None:
            raise Undecided
        return self._resolver

    def truth(self, condition: Any) -> bool | Unknown:
        """Whether a condition holds, given as a boolean or by name. No condition at all holds."""
        if condition is None or isinstance(condition, bool | Unknown):
            return True if condition is None else condition
        if not isinstance(condition, str):
            raise Refusal(f"A condition must be true, false or a condition's name, not {kind(condition)}.")
        if condition not in self.context.conditions:
            self.context.conditions[condition] = self._named_condition(condition)
        truth: bool | Unknown = self.read(self.context.conditions[condition])
        return truth

    def _named_condition(self, name: str) -> Value:
        definitions = self.context.template.conditions
        if name not in definitions:
            raise self._no_such("condition", name, definitions)
        if name in self._open_conditions:
            raise Refusal(f"The condition {self.quote(name)} depends on itself.")
        if len(self._open_conditions) >= self.limits.max_data_depth:
            raise self.limits.too_deep()
        secret_before, self.secret = self.secret, False
        self._open_conditions.append(name)
        try:
            result = Value(self._evaluate(definitions[name]), self.secret)
        finally:
            self._open_conditions.pop()
            self.secret |= secret_before
        if not isinstance(result.data, bool | Unknown):
            raise Refusal(f"The condition {self.quote(name)} gives {kind(result.data)}, not true or false.")
        return result

    def _no_such(self, what: str, name: str, known: dict[str, Any]) -> Refusal:
        hint = "" if self.secret else self.context.template.hint(what, name, known)
        return Refusal(f"There is no {what} named {self.quote(name)}.{hint}")


def _error(refusal: Refusal, prefix: str, location: Location) -> TemplateError:
    error = LimitError if isinstance(refusal, LimitExceeded) else ExpressionError
    return error(Problem(f"{prefix}{refusal}", location))
