"""What a function is made of, what it may ask for, and the checks that functions share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hearth.template.data.errors import Refusal, kind
from hearth.template.data.limits import Limits
from hearth.template.data.values import Unknown, Value, is_known

Check = Callable[[Any], None]
_NAMES: dict[type, str] = {str: "text", list: "a list", dict: "a map"}


class Resolver(Protocol):
    """Answers for the resources of one scope."""

    def reference(self, name: str) -> Value:
        """get_resource and Ref."""

    def attribute(self, name: str, attribute: str, path: Sequence[Any]) -> Value:
        """get_attr. The resolver follows the path itself, since groups read it their own way."""

    def attributes(self, name: str) -> Value:
        """get_attr with the resource's name alone."""


class Evaluator(Protocol):
    """What a function may ask of the `Evaluation` that calls it."""

    limits: Limits

    def spend(self, size: int) -> None: ...
    def quote(self, data: Any) -> str: ...
    def truth(self, condition: Any) -> bool | Unknown: ...
    def parameter(self, name: str, what: str = ...) -> Any: ...
    def resolver_for(self, name: Any) -> Resolver: ...
    def ask(self, question: Callable[[], Value]) -> Any: ...
    def file(self, reference: str) -> str: ...
    def facade(self, part: str) -> Any: ...
    def mappings(self) -> Any: ...
    def zones(self) -> list[str] | Unknown: ...
    def yaql(self, expression: str, data: Any) -> Any: ...


@dataclass(frozen=True, slots=True)
class Function:
    """The two checks see the arguments as written, with an Unknown in place of each inner function."""

    apply: Callable[[Any, Evaluator], Any]
    # Heat makes this check even in a resource whose condition is false, and the next only in others.
    syntax: Check | None = None
    validate: Check | None = None
    # An argument that a two-argument `if` leaves out becomes null, rather than shifting the others.
    positional: bool = False


class Undecided(Exception):
    """The result depends on something that is not known yet."""


def need(*values: Any) -> None:
    """Goes on only if the values are known through and through."""
    if not all(is_known(value) for value in values):
        raise Undecided


def need_outline(*values: Any) -> None:
    """Goes on only if the values are known, though what they contain need not be."""
    if any(isinstance(value, Unknown) for value in values):
        raise Undecided


def expect(value: Any, wanted: type, what: str) -> None:
    """Refuses a value of another type. An Unknown may still turn out right."""
    if not isinstance(value, wanted | Unknown):
        raise Refusal(f"{what} must be {_NAMES[wanted]}, not {kind(value)}.")


def require(value: Any, wanted: type, what: str) -> Any:
    """Gives the value, once it is known to be of this type."""
    expect(value, wanted, what)
    need_outline(value)
    return value


def list_of(usage: str, least: int, most: int | None = None) -> Check:
    """A check for arguments that are written out as a list."""

    def check(arguments: Any) -> None:
        if not isinstance(arguments, list) or not least <= len(arguments) <= (most or len(arguments)):
            raise Refusal(f"The arguments must be a list: {usage}.")

    return check


def map_with(arguments: Any, *keys: str) -> None:
    if not isinstance(arguments, dict) or any(key not in arguments for key in keys):
        raise Refusal(f"The arguments must be a map with {' and '.join(keys)}.")


def as_index(value: Any) -> int:
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        raise Refusal("The index must be a whole number.") from None
