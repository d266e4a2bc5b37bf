"""A link is an object that cannot show whose it is, such as an attachment or a route. It follows its parents:
the objects of the Stack that it joins.
"""

from collections import defaultdict

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.record import Place, Record, Tenure
from hearth.resources.catalog import find_type
from hearth.resources.core.schema import Props
from hearth.resources.helpers.lookups import map_references


def references(record: Record) -> dict[str, str]:
    """The ids that its properties name, each with its kind."""
    declared, named = record.traits, dict[str, str]()
    for props in (record.props, *record.earlier):
        ordered = {name: props[name] for name in declared.properties if name in props}
        map_references(declared.properties, ordered, lambda kind, value: named.setdefault(value, kind))
    # One with a fixed marker is a part of the first, and that marker speaks for the rest.
    return dict(list(named.items())[:1]) if declared.fixed_marker else named


class Links:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._accepted: set[tuple[Record, Record]] = set()
        self._by_parent: dict[str, list[Record]] = {}
        self._indexed_at = -1

    def accept(self, link: Record, wanted: Props) -> None:
        """A template may name, by its id, an object that the Stack has given up. That is then no parent."""
        ids = list(wanted.values())
        map_references(link.traits.properties, wanted, lambda _, value: ids.append(value))
        named = (parent for parent in self.parents(link) if parent.physical_id in ids)
        self._accepted.update((link, parent) for parent in named if parent.left)

    def holder_of(self, object_id: str, place: Place | None = None) -> Record | None:
        """The record that has this object as its own, or else the one that gave it up."""
        records = self._ledger.with_id_at(place, object_id)
        # The oldest is the object itself. One of another type only borrows its id.
        copies = [record for record in records if record.type == records[0].type]
        own = (record for record in copies if not record.external)
        return next(own, None) or next((record for record in copies[-1:] if record.left), None)

    def parents(self, record: Record) -> list[Record]:
        """Empty for an object that is no link."""
        declared = find_type(record.type)
        if record.container or record.external or not (declared and declared.in_cloud):
            return []
        unseen = declared.carries_marker and (record.needs_marker or not record.was_ready)
        if not declared.fixed_marker and (record.tenure is Tenure.MARKED or unseen):
            return []
        ids = list(references(record))
        if not declared.fixed_marker:  # a type may look an object up itself
            ids += [each for each in (*record.props.values(), *record.data.values()) if isinstance(each, str)]
        found = filter(None, dict.fromkeys(self.holder_of(each, record.place) for each in ids))
        return [parent for parent in found if parent is not record and (record, parent) not in self._accepted]

    def of(self, parent: Record) -> list[Record]:
        """The links that would not know, once this record is gone, that their parent was given up."""
        if self._indexed_at != self._ledger.serial:
            self._indexed_at, self._by_parent = self._ledger.serial, defaultdict(list)
            for record in self._ledger:
                for each in self.parents(record) if record.may_exist else ():
                    self._by_parent[each.id].append(record)
        links = self._by_parent.get(parent.id, ())
        return [link for link in links if link in self._ledger and parent in self.parents(link)]
