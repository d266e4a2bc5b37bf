"""The resource_registry: which type or template stands behind a type's name."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.errors import Location, Problem, Refusal, kind
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.files.documents import Document
from hearth.template.files.names import TEMPLATE_SUFFIXES, resolve
from hearth.template.syntax.guards import GUARD_KEYS, Guards, read_guards

_LONGEST_CHAIN = 50


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """One mapping. A file's name is already resolved from the environment's folder."""

    name: str
    target: str
    location: Location | None = None

    @property
    def is_file(self) -> bool:
        return self.target.endswith(TEMPLATE_SUFFIXES)

    def rename(self, type_name: str) -> str:
        if self.name.endswith("*") and self.target.endswith("*"):
            return self.target[:-1] + type_name[len(self.name) - 1 :]
        return self.target


# The environment that Heat ships, without the two entries that name templates on Heat's own disk. Heat's
# instance groups add the first entry, and Octavia has taken over the API of Neutron's load balancers.
_DEFAULTS = (
    Entry("OS::Heat::ScaledResource", "AWS::EC2::Instance"),
    Entry("OS::Neutron::LBaaS::*", "OS::Octavia::*"),
    Entry("OS::Quantum*", "OS::Neutron*"),
    Entry("OS::Metering::Alarm", "OS::Aodh::Alarm"),
    *(
        Entry(f"OS::Ceilometer::{sort}Alarm", f"OS::Aodh::{sort}Alarm")
        for sort in ("", "Combination", "GnocchiResources")
    ),
    *(
        Entry(f"OS::Ceilometer::GnocchiAggregationBy{by}Alarm", f"OS::Aodh::GnocchiAggregationBy{by}Alarm")
        for by in ("Metrics", "Resources")
    ),
)


class _Table:
    def __init__(self, entries: list[Entry]) -> None:
        self._exact = {entry.name: entry for entry in entries}
        self._patterns = {entry.name[:-1]: entry for entry in entries if entry.name.endswith("*")}
        self._lengths = sorted({len(prefix) for prefix in self._patterns})

    def find(self, type_name: str, spent: tuple[Entry, ...]) -> Entry | None:
        """Of several matches Heat takes the name that sorts first, which is the widest wildcard."""
        patterns = (self._patterns.get(type_name[:length]) for length in self._lengths)
        found = [entry for entry in patterns if entry and not entry.is_file and entry.target != type_name]
        if (exact := self._exact.get(type_name)) and exact not in spent:
            found.append(exact)
        return min(found, key=lambda entry: entry.name, default=None)


_DEFAULT_TABLE = _Table(list(_DEFAULTS))


@dataclass(frozen=True)
class Registry:
    table: _Table
    # By resource name, then by type or by the name of a resource nested in it.
    resources: dict[str, Any] = field(default_factory=dict)
    # Inside the template that a type maps to, the type has its ordinary meaning again.
    spent: tuple[Entry, ...] = ()

    @classmethod
    def of(cls, tree: dict[str, Any]) -> "Registry":
        entries = [entry for entry in tree.values() if isinstance(entry, Entry)]
        return cls(_Table(entries), tree.get("resources", {}))

    def follow(self, type_name: str, resource: str) -> tuple[str, Entry | None]:
        """The final type or file, and the entry that led to it, if any did."""
        own = self.resources.get(resource)
        last = None
        for _ in range(_LONGEST_CHAIN):
            if type_name.endswith(TEMPLATE_SUFFIXES):
                return type_name, last
            entry = own.get(type_name) if isinstance(own, dict) else None
            if not isinstance(entry, Entry):
                entry = self.table.find(type_name, self.spent) or _DEFAULT_TABLE.find(type_name, ())
            if entry is None:
                return type_name, last
            type_name, last = entry.rename(type_name), entry
        raise Refusal("The resource_registry maps this type round in a circle.")

    def guards(self, resource: str) -> Guards:
        """Those of its own name, and of every pattern that matches it."""
        names = (resource, *(pattern for pattern in self._patterns if fnmatchcase(resource, pattern)))
        entries = (own for name in names if isinstance(own := self.resources.get(name), dict))
        given = (own.get(key) for own in entries for key in GUARD_KEYS)
        return frozenset().union(*(each for each in given if isinstance(each, frozenset)))

    def cost(self, resources: int) -> int:
        """In items: this copy of the entries, and trying each pattern on that many resources."""
        return len(self.resources) + len(self._patterns) * resources // 4

    @cached_property
    def _patterns(self) -> list[str]:
        maps = (name for name, entries in self.resources.items() if isinstance(entries, dict))
        return [name for name in maps if any(sign in name for sign in "*?[")]

    def inside(self, resource: str, used: Entry | None) -> "Registry":
        """The registry of the stack nested in `resource`."""
        below: dict[str, Any] = {}
        for pattern in self._patterns:
            if fnmatchcase(resource, pattern):
                below.update(self.resources[pattern])
        if isinstance(self.resources.get(resource), dict):
            below.update(self.resources[resource])
        return Registry(self.table, below, (*self.spent, used) if used else self.spent)


def entries_of(tree: dict[str, Any]) -> Iterator[Entry]:
    for item in tree.values():
        if isinstance(item, Entry):
            yield item
        elif isinstance(item, dict):
            yield from entries_of(item)


def read_registry(
    document: Document,
    section: Any,
    base: str,
    problems: list[Problem],
    limits: Limits = DEFAULT_LIMITS,
    trail: tuple[str, ...] = (),
) -> dict[str, Any]:
    """The section as a tree of maps, with an Entry or a resource's guards at each leaf."""
    for name, target in section.items():
        try:
            if len(section) > limits.max_resources:
                raise Refusal(limits.exceeded("max_resources", "The resource_registry has too many entries"))
            for each in (name, target if isinstance(target, str) else ""):
                limits.check_name(each, "A name in the resource_registry")
        except Refusal as refusal:
            problems.append(Problem(str(refusal), document.find(section, name)))
            return {}
    if isinstance(section.get("base_url"), str):
        base = resolve(base, section["base_url"]).rstrip("/") + "/"
    tree: dict[str, Any] = {}
    for name, target in section.items():
        checkpoint()
        location = document.find(section, name)
        if name == "base_url" or (target is None and not name.endswith("*")):
            continue
        if target is None:
            tree = {key: entry for key, entry in tree.items() if not key.startswith(name[:-1])}
        elif isinstance(target, dict):
            tree[name] = read_registry(document, target, base, problems, limits, (*trail, name))
        elif name in GUARD_KEYS:
            try:
                if len(trail) < 2 or trail[0] != "resources":
                    raise Refusal(f"{name} belongs under resources and a resource's name.")
                tree[name] = read_guards(name, target)
            except Refusal as refusal:
                problems.append(Problem(str(refusal), location))
        elif isinstance(target, str) and name != "resources":
            is_file = target.endswith(TEMPLATE_SUFFIXES)
            tree[name] = Entry(name, resolve(base, target) if is_file else target, location)
        else:
            wanted = "a map" if name == "resources" else "a type or a template file"
            problems.append(Problem(f"{name} must map to {wanted}, not {kind(target)}.", location))
    return tree
