"""What a person writes into a template to let objects go, to borrow them and to take them over."""

from dataclasses import dataclass, field

from tests.simulation.kits.neutron import RETAIN
from tests.simulation.nesting import Ref
from tests.simulation.specs import Spec


@dataclass
class Amendments:
    """By resource name. They hold for every later spec of the Stack."""

    added: dict = field(default_factory=dict)
    retained: set = field(default_factory=set)
    dropped: dict = field(default_factory=dict)
    """The id that each had, by which the others go on naming it."""
    external: dict = field(default_factory=dict)

    def paths(self, spec):
        resources = (spec.resources | self.added).items()
        return {name: "/".join((*home, name)) for name, (home, _) in resources if name not in self.dropped}

    def applied_to(self, spec):
        resources = {}
        for name, (home, definition) in (spec.resources | self.added).items():
            if name in self.external:
                resources[name] = home, {"type": definition["type"], "external_id": self.external[name]}
            elif name not in self.dropped:
                definition = _mapped(definition, self._without_dropped)
                after = [each for each in definition.pop("depends_on", ()) if each not in self.dropped]
                keys = (RETAIN if name in self.retained else {}) | ({"depends_on": after} if after else {})
                resources[name] = home, definition | keys
        return Spec.of(resources, spec.files, spec.genes, spec.types)

    def _without_dropped(self, value):
        return self.dropped[value.name] if isinstance(value, Ref) and value.name in self.dropped else value


def spec_of(records):
    """A template that describes these records' objects as they are, each under its key."""
    names = {record.physical_id: name for name, record in reversed(records.items())}
    resources = {}
    for name, record in records.items():
        others = {object_id: Ref(other) for object_id, other in names.items() if other != name}
        given = {key: value for key, value in record.props.items() if key[0] != "@"}
        properties = _mapped(given, lambda value, others=others: others.get(value, value))
        resources[name] = (), {"type": record.type, "properties": properties}
    return Spec.of(resources, {})


def _mapped(value, change):
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items() if item is not None}
    return [_mapped(item, change) for item in value] if isinstance(value, list) else change(value)
