"""Builds plain data from YAML, with its aliases and merge keys, and remembers where each part stood.

PyYAML's own composer recurses and expands aliases without bound, and forgets positions. This one keeps
an explicit stack and counts what every alias would expand to.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import yaml

FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
TAG = "tag:yaml.org,2002:"
MERGE_KEY = object()
_NO_KEY = object()

# A line and a column, counted from 1.
Place = tuple[int, int]
Flaw = Enum(
    "Flaw", "TOO_DEEP ALIAS_TOO_DEEP TOO_MANY TOO_LONG NO_ANCHOR MERGE_VALUE MERGE_SOURCE KEY SECOND_DOCUMENT"
)


@dataclass(slots=True)
class Open:
    """A list or map whose end has not come yet."""

    data: Any
    place: Place
    anchor: str | None
    tag: str
    nodes_before: int
    text_before: int
    height: int = 0
    places: dict[Any, Place] = field(default_factory=dict)
    key: Any = _NO_KEY
    key_place: Place = (1, 1)
    merged: list[dict[str, Any]] = field(default_factory=list)


class Expander(ABC):
    """A subclass sets the bounds, says what scalars and tags mean, and words the errors."""

    counts_keys = True
    # Which of two merge keys in one map gives a key that both have.
    last_merge_wins = True

    def __init__(self, most_levels: int, most_nodes: int, most_text: float) -> None:
        self._most_levels, self._most_nodes, self._most_text = most_levels, most_nodes, most_text
        self.data: Any = None
        # Values and characters, with aliases expanded.
        self.nodes = self.text = 0
        self.place = self.document_start = (1, 1)
        # By the id of each list and map, which is kept beside its places so that the id stays taken.
        self.places: dict[int, tuple[Any, dict[Any, Place]]] = {}
        self.open: list[Open] = []
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}

    @abstractmethod
    def read_scalar(self, event: yaml.ScalarEvent) -> Any:
        """Its value, or `MERGE_KEY`."""

    @abstractmethod
    def check_tag(self, tag: str, is_map: bool) -> None:
        """Raises if a list or map may not have this tag. A standard one comes without its prefix."""

    @abstractmethod
    def repeated(self, key: str, parent: Open) -> None:
        """Notes that a map has the key already. The last one wins."""

    @abstractmethod
    def refusal(self, flaw: Flaw, anchor: str = "") -> Exception:
        """The error for what is wrong at `place`."""

    def length(self, scalar: Any) -> int:
        return len(scalar) if isinstance(scalar, str) else 0

    def key_text(self, scalar: Any) -> str:
        return str(scalar)

    def close(self, done: Open) -> None:  # noqa: B027
        """May change a finished list or map into what its tag means."""

    @property
    def expects_key(self) -> bool:
        return bool(self.open) and self.open[-1].key is _NO_KEY and isinstance(self.open[-1].data, dict)

    def read(self, events: Iterable[Any]) -> None:
        """Leaves the one document that is not empty in `data`."""
        content = None
        for event in events:
            if isinstance(event, yaml.DocumentEndEvent) and self.data is not None:
                if content is not None:
                    raise self.refusal(Flaw.SECOND_DOCUMENT)
                content = self.data
            self.place = (event.start_mark.line + 1, event.start_mark.column + 1)
            if isinstance(event, yaml.ScalarEvent):
                self.scalar(self.read_scalar(event), event.anchor)
            elif isinstance(event, yaml.CollectionStartEvent):
                self.start({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, event.tag)
            elif isinstance(event, yaml.CollectionEndEvent):
                self.end()
            elif isinstance(event, yaml.AliasEvent):
                self._alias(str(event.anchor))
            elif isinstance(event, yaml.DocumentStartEvent):
                self.document_start = self.place
        self.data = content

    def scalar(self, value: Any, anchor: str | None = None) -> None:
        length = self.length(value)
        if anchor:
            self._anchors[anchor] = (value, 1, length, 0)
        self._count(self.counts_keys or not self.expects_key, length)
        self._add(value, self.place, 0)

    def start(self, empty: Any, anchor: str | None = None, tag: str | None = None) -> None:
        name = (tag or "!").removeprefix(TAG)
        if name != "!":
            self.check_tag(name, isinstance(empty, dict))
        if len(self.open) >= self._most_levels:
            raise self.refusal(Flaw.TOO_DEEP)
        self.open.append(Open(empty, self.place, anchor, name, self.nodes, self.text))
        self._count(1, 0)

    def end(self) -> None:
        done = self.open.pop()
        if done.merged:
            data, places = {}, {}
            for source in done.merged:
                data.update(source)
                places.update(self.places[id(source)][1])
            done.data, done.places = data | done.data, places | done.places
        self.close(done)
        self.places[id(done.data)] = (done.data, done.places)
        if done.anchor:
            nodes, text = self.nodes - done.nodes_before, self.text - done.text_before
            self._anchors[done.anchor] = (done.data, nodes, text, done.height + 1)
        self._add(done.data, done.place, done.height + 1)

    def _alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise self.refusal(Flaw.NO_ANCHOR, anchor)
        value, nodes, length, height = self._anchors[anchor]
        if value is MERGE_KEY and not self.expects_key:
            raise self.refusal(Flaw.MERGE_VALUE)
        if len(self.open) + height > self._most_levels:
            raise self.refusal(Flaw.ALIAS_TOO_DEEP)
        self._count(nodes, length)
        self._add(value, self.place, height)

    def _count(self, nodes: int, length: int) -> None:
        self.nodes += nodes
        self.text += length
        if self.nodes > self._most_nodes:
            raise self.refusal(Flaw.TOO_MANY)
        if self.text > self._most_text:
            raise self.refusal(Flaw.TOO_LONG)

    def _add(self, value: Any, place: Place, height: int) -> None:
        if not self.open:
            self.data, self.place = value, place
            return
        parent = self.open[-1]
        if height > parent.height:
            parent.height = height
        if isinstance(parent.data, list):
            parent.places[len(parent.data)] = place
            parent.data.append(value)
        elif parent.key is _NO_KEY:
            self.place = parent.key_place = place
            if height:
                raise self.refusal(Flaw.KEY)
            parent.key = value if isinstance(value, str) or value is MERGE_KEY else self.key_text(value)
        else:
            key, parent.key = parent.key, _NO_KEY
            self._set(parent, key, value)

    def _set(self, parent: Open, key: Any, value: Any) -> None:
        if key is MERGE_KEY:
            sources = value[::-1] if isinstance(value, list) else [value]
            if not all(isinstance(source, dict) for source in sources):
                raise self.refusal(Flaw.MERGE_SOURCE)
            at = len(parent.merged) if self.last_merge_wins else 0
            parent.merged[at:at] = sources
            return
        if key in parent.data:
            self.repeated(key, parent)
        parent.data[key] = value
        parent.places[key] = parent.key_place
