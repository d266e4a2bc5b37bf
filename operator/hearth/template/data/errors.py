"""Mistakes in a template, each with the place where it was made."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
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

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        resource = f"resource {self.resource}: " if self.resource else ""
        return f"{place}{resource}{self.message}"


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
