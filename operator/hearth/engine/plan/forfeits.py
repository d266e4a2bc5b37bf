"""Finds the objects that are sure to be replaced once an object that they name has another id."""

from collections import defaultdict
from collections.abc import Iterable

from hearth.engine.model.record import Policy, Record
from hearth.engine.runtime.links import references
from hearth.resources.core.schema import Effect
from hearth.resources.helpers.lookups import map_references


class Forfeits:
    def __init__(self, records: Iterable[Record]) -> None:
        self._naming: defaultdict[str, list[Record]] = defaultdict(list)
        for record in records:
            if _object_of(record) and not (record.external or record.container):
                for object_id in references(record):
                    self._naming[object_id].append(record)

    def with_object(self, object_id: str) -> list[Record]:
        return [each for each in self._naming.get(object_id, ()) if _is_replaced_with(each, object_id)]

    def family(self, record: Record) -> list[Record]:
        """The record, and all that is replaced in its wake."""
        found = [record]
        for each in found:
            found += [other for other in self.with_object(_object_of(each)) if other not in found]
        return found


def can_go_first(record: Record) -> bool:
    """Whether deleting it before its replacement exists loses only time."""
    return record.policy is Policy.DELETE and not record.owner and record.traits.can_be_remade(record.props)


def _object_of(record: Record) -> str:
    return record.physical_id or record.former_id


def _is_replaced_with(record: Record, object_id: str) -> bool:
    declared, old = record.traits, record.props
    new = map_references(declared.properties, old, lambda _, value: "new" if value == object_id else value)
    return any(declared.effect(name, old, new) is Effect.REPLACE for name in old if old[name] != new[name])
