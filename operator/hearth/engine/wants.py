"""What one record should be, whether a template's resource or a type's part calls for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hearth.engine.ledger import random_id
from hearth.engine.names import Names
from hearth.engine.record import Policy, Record
from hearth.engine.session import Session
from hearth.resources.base import Part, ResourceType
from hearth.resources.catalog import find_type
from hearth.resources.coercion import coerce
from hearth.resources.schema import Props
from hearth.template.errors import Problem, TemplateError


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
    revision: str = ""

    def new_record(self, session: Session) -> Record:
        record = session.new_record(self.path, self.type.name)
        name, limit = f"{self.stem}-{random_id(session.host.random, 12)}", self.type.name_limit
        record.name = name if len(name) <= limit else f"{name[:2]}-{name[3 - limit :]}"
        record.props, record.pins, record.secret = self.props, self.pins, list(self.secret)
        record.owner, record.policy, record.spare = self.owner, self.policy, self.spare
        record.answers, record.revision = list(self.answers), self.revision
        return record


async def part_wants(
    session: Session, names: Names, want: Want, owner: Record
) -> dict[str, tuple[Part, Want]]:
    """The parts that a resource calls for, by key."""
    wants = {}
    for key, part in want.type.parts(want.props).items():
        declared, path = find_type(part.type), f"{want.path}/{key}"
        assert declared, f"{want.type.name} has a part of the unknown type {part.type}"
        secret = frozenset(part.props if part.property in want.secret else ())
        props, faults = coerce(declared.properties, part.props, secret)
        if faults:
            raise TemplateError(
                *(Problem(f"In {part.property}: {f.message}", None, want.path) for f in faults)
            )
        copies = [owner, *(other for other in session.ledger.parts_of(owner) if other.path == path)]
        known = set(want.pins.values())

        def resolved_by_owner(kind: str, value: str, known: set[str] = known) -> str | None:
            return value if value in known else None

        while (resolved := names.resolve(declared, props, copies, resolved_by_owner)).missing:
            await names.look_up(resolved.missing[0])
        stem = f"{want.stem}-{key}"
        wants[key] = (
            part,
            Want(
                path,
                declared,
                stem,
                resolved.props,
                resolved.pins,
                sorted(secret),
                needs=want.needs,
                owner=owner.id,
            ),
        )
    return wants
