"""What one record should be, whether a template's resource or a type's part calls for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hearth.cloud.markers import name_digest
from hearth.engine.ledger.ledger import Ledger, random_id
from hearth.engine.model.record import Declared, PartOf, Place, Policy, Record
from hearth.engine.plan.names import Names
from hearth.engine.runtime.records import Records
from hearth.engine.runtime.waits import Subject
from hearth.resources.catalog import find_type
from hearth.resources.core.base import Part, ResourceType, Signals
from hearth.resources.core.coercion import coerce
from hearth.resources.core.schema import Props
from hearth.template.data.errors import Problem, TemplateError


@dataclass
class Want:
    path: str
    type: ResourceType
    stem: str
    """STACK-RESOURCE, the start of its generated name."""
    props: Props
    pins: dict[str, str] = field(default_factory=dict)
    secret: Sequence[str] = ()
    policy: Policy = Policy.DELETE
    needs: Sequence[str] = ()
    owner: str = ""
    spare: bool = False
    answers: Sequence[str] = ()
    outdated: Sequence[str] = ()
    """The requests to abandon that name its path. They were made before any new record."""
    revision: str = ""
    name: str | None = None
    """A part's name, instead of a generated one."""
    place: Place | None = None

    def subject(self, topic: str = "") -> Subject:
        return Subject(self.path, self.type.name, topic=topic, place=self.place)

    def new_record(self, records: Records, **fields: Any) -> Record:
        host, role = records.host, PartOf(self.owner) if self.owner else Declared()
        record = records.new(self.path, self.type.name, role=role, place=self.place, **fields)
        sign = name_digest(records.ledger.head.id)
        name = generated_name(self.stem, sign + random_id(host.random, 12)[len(sign) :], self.type.name_limit)
        record.name = name if self.name is None else self.name
        record.props, record.pins, record.secret = self.props, self.pins, list(self.secret)
        record.policy, record.spare = self.policy, self.spare
        record.made_in = records.ledger.head.history.change
        record.about = self.type.about(self.props)
        if host.signal_url and self.type.signals(self.props) is not Signals.NONE:
            record.signal_url = f"{host.signal_url}/{record.id}/{random_id(host.random, 32)}"
        record.answers, record.revision = [*self.answers, *self.outdated], self.revision
        return record


def generated_name(stem: str, drawn: str, limit: int) -> str:
    name = f"{stem}-{drawn}"
    return name if len(name) <= limit else f"{name[:2]}-{name[3 - limit :]}"


async def part_wants(ledger: Ledger, names: Names, want: Want, owner: Record) -> dict[str, tuple[Part, Want]]:
    """The parts that a resource calls for, by key."""

    def resolved_by_owner(kind: str, value: str) -> str | None:
        return value if value in want.pins.values() else None

    wants, names = {}, names.at(want.place)
    parts = want.type.parts(want.props)
    for key, path in _paths(ledger, owner, parts).items():
        part = parts[key]
        declared = find_type(part.type)
        assert declared, f"{want.type.name} has a part of the unknown type {part.type}"
        secret = frozenset(part.props if part.property in want.secret else ())
        props, faults = coerce(declared.properties, part.props, secret)
        # A type may let its owner leave out what a template must give, such as a port's network.
        left_out = {name for name, each in declared.properties.items() if each.required} - part.props.keys()
        props = {name: value for name, value in props.items() if name not in left_out}
        if faults := [fault for fault in faults if not left_out.intersection(fault.keys[:1])]:
            problems = (Problem(f"In {part.property}: {fault.message}", None, want.path) for fault in faults)
            raise TemplateError(*problems)
        copies = [owner, *(other for other in ledger.parts_of(owner) if other.path == path)]
        while (resolved := names.resolve(declared, props, copies, resolved_by_owner)).missing:
            await names.look_up(resolved.missing[0])
        wanted = Want(path, declared, f"{want.stem}-{key}", resolved.props, resolved.pins, sorted(secret))
        wanted.needs, wanted.owner, wanted.place = want.needs, owner.id, want.place
        wanted.name = part.name.replace("{owner}", want.path.rpartition("/")[2])
        wants[key] = part, wanted
    return wants


def _paths(ledger: Ledger, owner: Record, parts: Mapping[str, Part]) -> dict[str, str]:
    """A part keeps the path that it was made under, also when it passes to another key."""
    present = {key: found for key, part_id in owner.parts.items() if (found := ledger.get(part_id))}
    paths = {key: present[key].path for key in parts if key in present}
    spare = [record for key, record in present.items() if key not in parts]
    for key, part in parts.items():
        if key in paths:
            continue
        if former := next((old for old in spare if old.type == part.type and part.succeeds(old.props)), None):
            spare.remove(former)
            paths[key] = former.path
            continue
        path = f"{owner.path}/{key}"
        while any(record.path == path for record in present.values()):
            path += "+"
        paths[key] = path
    return {key: paths[key] for key in parts}
