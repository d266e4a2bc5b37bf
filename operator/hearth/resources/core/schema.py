"""A type's properties and attributes, declared once for validation, planning and the reference docs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any

from hearth.cloud.wire import Feature
from hearth.template.data.values import Unknown

Props = dict[str, Any]
"""Property values after defaults and coercion. One that is unset is absent, at every depth."""


def known(props: Props, name: str) -> Any:
    """A property's value, or None while it is unknown: it may yet turn out to be unset."""
    value = props.get(name)
    return None if isinstance(value, Unknown) else value


def known_entries(props: Props, name: str) -> list[tuple[int, Props]]:
    """The maps in a list property, each with its index, without those that are still unknown."""
    listed = props[name] if isinstance(props.get(name), list) else ()
    return [(index, each) for index, each in enumerate(listed) if isinstance(each, dict)]


class Kind(StrEnum):
    STRING = "string"
    INTEGER = "integer"
    NUMBER = "number"
    BOOLEAN = "boolean"
    LIST = "list"
    MAP = "map"
    ANY = "any"


class Effect(IntEnum):
    """What changing a property does to an existing object, from the mildest."""

    UPDATE = 1
    REBUILD = 2
    """The id survives and the contents do not."""
    REPLACE = 3
    REFUSE = 4


@dataclass(frozen=True, slots=True)
class Property:
    """One declared property. Its fields from `default` to `unsupported` are the options of `string`."""

    kind: Kind
    doc: str
    default: Any = None
    required: bool = False
    update: bool = False
    """A change is made in place. Otherwise it replaces the object."""
    immutable: bool = False
    """A change is refused."""
    refers: str | None = None
    """A kind of object, such as `network`. Templates give a name or an id, and the type sees the id."""
    aliases: Sequence[str] = ()
    """Older spellings of the name. The type never sees them."""
    allowed: Sequence[Any] = ()
    minimum: float | None = None
    maximum: float | None = None
    """Bounds on a number, or on the length of anything else."""
    pattern: str | None = None
    format: str | None = None
    """The name of a format that the text must have, such as `ip_addr` or `net_cidr`."""
    spelling: Callable[[Any], Any] | None = None
    """Gives one form for the values that mean the same to the service. A change among them is no change."""
    null: Any = None
    """What an explicit null stands for, where that is not the same as leaving the property out."""
    needs: Sequence[Feature] = ()
    """What the cloud must have for a value that is neither empty nor the default."""
    secret: bool = False
    unsupported: str | None = None
    """Why a value other than the default is refused."""
    fields: Mapping[str, "Property"] | None = None
    items: "Property | None" = None


Schema = Mapping[str, Property]


def string(doc: str = "", **options: Any) -> Property:
    """A property that holds text. The options are the fields of `Property`."""
    return Property(Kind.STRING, doc, **options)


def integer(doc: str = "", **options: Any) -> Property:
    """A property that holds a whole number."""
    return Property(Kind.INTEGER, doc, **options)


def number(doc: str = "", **options: Any) -> Property:
    """A property that holds any number."""
    return Property(Kind.NUMBER, doc, **options)


def boolean(doc: str = "", **options: Any) -> Property:
    """A property that is true or false."""
    return Property(Kind.BOOLEAN, doc, **options)


def list_of(doc: str = "", items: Property | None = None, **options: Any) -> Property:
    """A property that holds a list, of `items` if those are given."""
    return Property(Kind.LIST, doc, items=items, **options)


def mapping(doc: str = "", fields: Schema | None = None, **options: Any) -> Property:
    """A property that holds a map, with only these `fields` if those are given."""
    return Property(Kind.MAP, doc, fields=fields, **options)


def anything(doc: str = "", **options: Any) -> Property:
    """A property that takes any value as it is."""
    return Property(Kind.ANY, doc, **options)


@dataclass(frozen=True, slots=True)
class Attribute:
    """Something that `get_attr` can ask for. By default it is the object's field of the same name."""

    doc: str
    field: str | None = None
    """Its key in the cloud's object, where that differs from its name."""
    follows: Sequence[str] | None = None
    """The properties that it changes with, and is as secret as. By default the one of its own name."""
    secret: bool = False
    hidden: bool = False
    """Still answered, but left out of `get_attr` for all attributes, as in Heat."""


@dataclass(frozen=True, slots=True)
class Difference:
    """A property whose value in the cloud is not the one that was applied."""

    property: str
    expected: Any
    actual: Any


def differing(expected: Props, actual: Props) -> list[Difference]:
    """Only the properties in `actual` are compared."""
    return [
        Difference(name, expected[name], value) for name, value in actual.items() if value != expected[name]
    ]
