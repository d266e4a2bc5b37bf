"""Builds plain data from parser events, and remembers where each part stood.

PyYAML's own composer recurses and expands aliases without bound, and forgets positions. This one keeps
an explicit stack and counts what every alias would expand to.
"""

from dataclasses import dataclass, field
from typing import Any

from hearth.template.data.errors import Location, Problem
from hearth.template.data.limits import Limits
from hearth.template.data.refusal import LimitExceeded, Refusal, quote
from hearth.template.data.sizes import scalar_size, too_deep
from hearth.template.files.scalars import MERGE_KEY, TAG, key_text, unknown_tag

Place = tuple[int, int]
_NO_KEY = object()


@dataclass
class Document:
    """The data of one file."""

    name: str
    data: Any = None
    nodes: int = 0
    # Characters, with aliases expanded.
    text: int = 0
    warnings: list[Problem] = field(default_factory=list)
    # By the id of each list and map, which is kept beside its places so that the id stays taken.
    places: dict[int, tuple[Any, dict[Any, Place]]] = field(default_factory=dict)

    def find(self, container: Any, key: Any) -> Location | None:
        """Where a map's key or a list's item stands."""
        entry = self.places.get(id(container))
        place = entry[1].get(key) if entry else None
        return Location(self.name, *place) if place else None

    def locate(self, *path: Any) -> Location:
        """The place of a path from the top, or of as much of it as exists."""
        location, data = Location(self.name), self.data
        for key in path:
            found = self.find(data, key)
            if found is None:
                break
            location, data = found, data[key]
        return location


@dataclass(slots=True)
class _Open:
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


@dataclass
class Used:
    """What a stack's files have taken of the limits so far."""

    nodes: int = 0
    text: int = 0


class Builder:
    def __init__(self, name: str, limits: Limits, used: Used) -> None:
        self.document = Document(name)
        self.place: Place = (1, 1)
        self._limits = limits
        self._allowed_nodes = limits.max_yaml_nodes - used.nodes
        self._allowed_text = limits.max_value_bytes - used.text
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}

    @property
    def expects_key(self) -> bool:
        return bool(self._open) and self._open[-1].key is _NO_KEY and isinstance(self._open[-1].data, dict)

    def scalar(self, value: Any, anchor: str | None = None) -> None:
        length = len(value) if isinstance(value, str) else scalar_size(value)
        if anchor:
            self._anchors[anchor] = (value, 1, length, 0)
        self._count(1, length)
        self._add(value, self.place, 0)

    def alias(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise Refusal(f"The alias *{anchor} has no complete anchor before it.")
        value, nodes, length, height = self._anchors[anchor]
        if value is MERGE_KEY and not self.expects_key:
            raise Refusal("A merge key cannot be used as a value.")
        if len(self._open) + height > self._limits.max_data_depth:
            raise too_deep(self._limits)
        self._count(nodes, length)
        self._add(value, self.place, height)

    def start(self, empty: Any, anchor: str | None = None, tag: str | None = None) -> None:
        name = (tag or "!").removeprefix(TAG)
        if name not in (("!", "map", "set") if isinstance(empty, dict) else ("!", "seq", "omap", "pairs")):
            raise unknown_tag(name)
        if len(self._open) >= self._limits.max_data_depth:
            raise too_deep(self._limits)
        self._open.append(_Open(empty, self.place, anchor, name, self.document.nodes, self.document.text))
        self._count(1, 0)

    def end(self) -> None:
        done = self._open.pop()
        data, places = done.data, done.places
        if done.merged:
            data, places = {}, {}
            for source in done.merged:
                data.update(source)
                places.update(self.document.places[id(source)][1])
            data.update(done.data)
            places.update(done.places)
        if done.tag == "set":
            data, places = list(data), {}
        elif done.tag in ("omap", "pairs"):
            if not all(isinstance(item, dict) and len(item) == 1 for item in data):
                raise Refusal(f"Each item of a YAML {done.tag} must be a map with one key.")
            data = [list(*item.items()) for item in data]
        self.document.places[id(data)] = (data, places)
        if done.anchor:
            nodes = self.document.nodes - done.nodes_before
            self._anchors[done.anchor] = (data, nodes, self.document.text - done.text_before, done.height + 1)
        self._add(data, done.place, done.height + 1)

    def _count(self, nodes: int, length: int) -> None:
        self.document.nodes += nodes
        self.document.text += length
        if self.document.nodes > self._allowed_nodes:
            what = "There are too many keys and values, counting what aliases expand to"
            raise LimitExceeded(self._limits.exceeded("max_yaml_nodes", what))
        if self.document.text > self._allowed_text:
            raise LimitExceeded(self._limits.exceeded("max_value_bytes", "Aliases expand to too much text"))

    def _add(self, value: Any, place: Place, height: int) -> None:
        if not self._open:
            self.document.data = value
            return
        parent = self._open[-1]
        if height > parent.height:
            parent.height = height
        if isinstance(parent.data, list):
            parent.places[len(parent.data)] = place
            parent.data.append(value)
        elif parent.key is _NO_KEY:
            self.place = parent.key_place = place
            parent.key = value if value is MERGE_KEY else key_text(value)
        else:
            key, parent.key = parent.key, _NO_KEY
            self._set(parent, key, value)

    def _set(self, parent: _Open, key: Any, value: Any) -> None:
        if key is MERGE_KEY:
            sources = value if isinstance(value, list) else [value]
            if not all(isinstance(source, dict) for source in sources):
                raise Refusal("A merge key (<<) takes a map or a list of maps.")
            parent.merged += reversed(sources)
            return
        if key in parent.data:
            message = f"The key {quote(key)} is also on line {parent.places[key][0]}. The last one wins."
            self.document.warnings.append(Problem(message, Location(self.document.name, *parent.key_place)))
        parent.data[key] = value
        parent.places[key] = parent.key_place
