"""Mistakes in a template, each with the place where it was made, and the wording of their messages."""

import difflib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hearth.template.data.values import MASK, Unknown


@dataclass(frozen=True, slots=True, order=True)
class Location:
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True)
class Problem:
    """One mistake. `resource` is the path of the resource that it belongs to, if any."""

    message: str
    location: Location | None = None
    resource: str = ""

    def line(self, severity: str = "") -> str:
        """In the form that editors and compilers use."""
        parts = (str(self.location or ""), severity, self.resource and f"resource {self.resource}")
        return ": ".join([*filter(None, parts), self.message])

    __str__ = line


class TemplateError(Exception):
    """The inputs cannot be run. Carries every problem found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence to append to a message when `name` nearly matches a known one, else nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(str(name)[:200].lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""


class Refusal(Exception):
    """A mistake found by code that does not know where it is. Its caller makes a TemplateError of it."""


class LimitExceeded(Refusal):
    """A refusal that stands even where the expression may turn out to be unused."""


@contextmanager
def placed(location: Location | None, error: type[TemplateError] = TemplateError) -> Iterator[None]:
    """Makes a refusal the mistake of this place."""
    try:
        yield
    except Refusal as refusal:
        raise error(Problem(str(refusal), location)) from None


def kind(data: Any) -> str:
    """Names the type of a value without giving the value away."""
    for sort, name in (
        (Unknown, "a function"),
        (bool, "a boolean"),
        (int | float, "a number"),
        (str, "text"),
    ):
        if isinstance(data, sort):
            return name
    return "null" if data is None else "a map" if isinstance(data, dict) else "a list"


def quote(data: Any, secret: bool = False) -> str:
    """A value for a message: short, on one line, and masked if secret."""
    if secret:
        return MASK
    text = json.dumps(data, ensure_ascii=False, default=lambda _: "?")
    return text if len(text) <= 200 else f"{text[:200]}..."
