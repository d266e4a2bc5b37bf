"""Patterns for the paths of resources.

`*`, `?` and `[…]` stay within one name, and `**` stands for any number of names. A pattern that matches a
nested stack or a group also matches all that is in it.
"""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_ANY_DEPTH = "**"
_SET = re.compile(r"\[[!^]?+[^\]]+\]")
_REPEATS = re.compile(r"(\*\*/)+")
_Places = frozenset[tuple[int, int]]
"""Each is a pattern's index, and how many of its names have been matched."""


def check_glob(pattern: str) -> None:
    """Raises `ValueError` for one that would not match what its author can have meant."""
    for name in pattern.split("/"):
        plain = _SET.sub("_", name)
        if not name:
            fault = "has an empty name: it may not be empty, start or end with /, or have //"
        elif name in (".", "..") or name != name.strip():
            fault = f"has the name {name!r}: write paths as `hearth tree` shows them"
        elif _ANY_DEPTH in plain and name != _ANY_DEPTH:
            fault = "has ** inside a name: it stands alone between slashes"
        elif "[" in plain or "]" in plain:
            fault = "has an unmatched bracket"
        elif re.search(r"^!|[{}\\]", plain):
            fault = "uses braces, a backslash or a leading !: only *, **, ? and [...] are wildcards"
        else:
            continue
        raise ValueError(f"the pattern {pattern[:80]!r} {fault}")


class Globs:
    """Finds the first pattern that matches. The members of a group share the work for its path."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._names = [_REPEATS.sub("**/", each).replace("[^", "[!").split("/") for each in patterns]
        self._reached = {"": frozenset((index, 0) for index in range(len(patterns)))}

    def first(self, path: str) -> int | None:
        matched = (index for index, done in self._after(path) if done == len(self._names[index]))
        return min(matched, default=None)

    def _after(self, path: str) -> _Places:
        if path not in self._reached:
            above, _, name = path.rpartition("/")
            self._reached[path] = frozenset(
                (index, further)
                for index, done in self._after(above)
                for further in self._step(index, done, name)
            )
        return self._reached[path]

    def _step(self, index: int, done: int, name: str) -> list[int]:
        names, further = self._names[index], []
        if done < len(names) - 1 and names[done] == _ANY_DEPTH:
            further.append(done)
            done += 1
        if done == len(names):
            return [done]
        return [*further, done + 1] if fnmatchcase(name, names[done]) else further
