"""What a function is made of, and the checks that functions share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hearth.template.data.refusal import Refusal, kind
from hearth.template.data.values import Unknown, is_known
from hearth.template.functions.evaluator import Evaluator

Check = Callable[[Any], None]
_NAMES: dict[type, str] = {str: "text", list: "a list", dict: "a map"}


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
