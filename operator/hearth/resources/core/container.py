"""Types that hold other resources. They only describe their members; the engine puts those in its graph."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from hearth.cloud.traffic import Way
from hearth.cloud.wire import Json
from hearth.resources.core.base import LedgerType
from hearth.resources.core.schema import Props, Schema
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import Unknown, Value
from hearth.template.evaluation.scope import Scope
from hearth.template.files.bundle import StackIdentity
from hearth.template.functions.base import Resolver

TIMEOUT = "timeout"
"""In an expansion's data: the seconds that replace the Stack's timeout for all that is inside."""


@dataclass(frozen=True)
class Site:
    """Where a container stands, and what it was given. Values may be unknown."""

    scope: Scope
    name: str
    resolver: Resolver
    given: dict[str, Value]
    props: Props
    identity: StackIdentity
    """Of the nested stack."""
    data: Json
    """What its last expansion asked to have kept. Not to be changed."""
    reserve: Callable[[int], None]
    """Refuses a number of members that the Stack has no room for. Call it before building them."""
    update_policy: Props = field(default_factory=dict)
    created: bool = True
    """It has been complete before."""
    references: Callable[[], Mapping[str, Any]] = dict
    """What `get_resource` gives for each member that exists, by name."""
    serving: Callable[[], Set[str]] = frozenset
    """The members that are whole and in use: not failed, still being made, or on their way out."""


@dataclass(frozen=True)
class Batches:
    size: int
    pause: float = 0.0
    min_in_service: int = 0


@dataclass(frozen=True)
class Expansion:
    """It is `tentative` while the set of members hinges on an unknown value."""

    scope: Scope
    data: Json = field(default_factory=dict)
    tentative: bool = False
    batches: Batches | None = None
    spares: Callable[[int], Scope] | None = None
    """Builds that many further members, to stand in during a rolling update."""

    @cached_property
    def names(self) -> list[str]:
        """Of the members, in order."""
        return list(self.scope.definitions)


@dataclass(frozen=True)
class Inside:
    """An expanded container, as its attributes see it. `resolver` reads its members."""

    expansion: Expansion
    resolver: Resolver
    props: Props

    @property
    def scope(self) -> Scope:
        return self.expansion.scope


class PastMembers(Protocol):
    """What the cloud shows of a group's members."""

    def among(self, names: Iterable[str]) -> list[str]:
        """Those that have an object. `names` need not end."""

    def others(self) -> list[str]:
        """Those that have an object, and whose names occur in an object's name."""


class Container(LedgerType):
    update_policy: Schema = {}
    reads_neighbours = False
    """Its members take values from the resources that it names. Those may be unknown when its own are not."""

    def context(self, props: Props) -> Way | Unknown | None:
        """Where its members are, unless that is where it stands itself."""
        return None

    def expand(self, site: Site) -> Expansion:
        raise NotImplementedError

    def recall(self, expansion: Expansion, members: PastMembers) -> Json:
        """For `hearth recover`: the data with which it expands to the members that it has in the cloud."""
        return expansion.data

    def has_attribute(self, expansion: Expansion, name: str) -> bool:
        return True

    def attribute_names(self, expansion: Expansion) -> Sequence[str]:
        """Those that `get_attr` gives when asked for all."""
        return [name for name, declared in self.attributes.items() if not declared.hidden]

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        raise NotImplementedError

    def read_reference(self, inside: Inside) -> Value:
        return Value(inside.scope.identity.id)


DISMISSED = "dismissed"
"""The key in a group's data for the members that a scaling policy took out, until they are gone."""
MEMBER_PREFIX = "resource."


def read_member(inside: Inside, name: str, path: Sequence[Any]) -> Value:
    """`resource.MEMBER` and `resource.MEMBER.ATTRIBUTE`, which reach into any nested stack."""
    keys: list[Any] = [*name.split(".", 2)[1:], *path]
    member, rest = keys[0], keys[1:]
    if member not in inside.scope.definitions:
        raise TemplateError(Problem(f"The attribute {name} names the member {member}, which does not exist."))
    return inside.resolver.attribute(member, rest[0], rest[1:]) if rest else inside.resolver.reference(member)
