"""Two templates, and what befalls the update from one to the other."""

import json
from dataclasses import dataclass

from tests.simulation.pairs.genes import Sketch, mutated
from tests.simulation.pairs.layout import Layout
from tests.simulation.specs import Spec

_TOPICS = (
    ("routing", "ports"),
    ("routing", "ports", "firewall"),
    ("routing", "servers"),
    ("routing", "ports", "servers"),
    ("routing", "ports", "servers", "volumes"),
    ("ports", "servers", "firewall"),
    ("ports", "trunks", "servers"),
    ("routing", "ports", "trunks"),
    ("servers", "volumes"),
    ("groups", "ports"),
    ("balancers",),
    ("routing", "balancers"),
)
# By type, values that replace an object, and that the cloud refuses.
_SPOILERS = {
    "OS::Nova::Server": ({"availability_zone": "nowhere"}, {"scheduler_hints": {"group": "none"}}),
    "OS::Neutron::Port": ({"mac_address": "fa:16:3e:00:00:99", "value_specs": {"unheard_of": 1}},),
    "OS::Neutron::Subnet": ({"ip_version": 6},),
    "OS::Neutron::Router": ({"distributed": True},),
    "OS::Neutron::FloatingIP": ({"value_specs": {"unheard_of": 1}},),
    "OS::Octavia::LoadBalancer": (
        {"availability_zone": "nowhere"},
        {"provider": "nobody"},
        {"provider": "layer4", "admin_state_up": False},
    ),
    "OS::Octavia::Listener": ({"protocol": "PROXY"},),
    "OS::Octavia::Pool": ({"protocol": "UDP"},),
    "OS::Octavia::HealthMonitor": ({"type": "UDP-CONNECT"},),
}


@dataclass(frozen=True)
class Pair:
    """`first` and `second` map each resource's name to its home and definition."""

    first: dict
    second: dict
    is_far: bool = False
    replaced: str = ""
    """A resource that is asked to be replaced along with the update."""
    spoilt: tuple = ()
    """A resource's name and new values, with which its replacement fails before the update."""
    is_stormy: bool = False
    """Calls fail and the operator crashes."""
    detour: dict | None = None
    """A template that is applied in between, and not waited for."""

    @classmethod
    def draw(cls, random, known, topics=None):
        topics = topics or random.choice(_TOPICS) + (random.choice(_TOPICS) if random.random() < 0.15 else ())

        def sketched(genes, shunned=()):
            sketch = Sketch(random, genes, shunned)
            Layout(sketch, topics, known).draw()
            return sketch

        first, is_far = sketched({}), random.random() < 0.2

        def other():
            while True:
                drawn = sketched({}) if is_far else sketched(*mutated(random, first.genes))
                if drawn.resources != first.resources:
                    return drawn.resources

        second, twist = other(), {}
        match random.choice(("", "", "", "replaced", "spoilt", "detour", "revert")):
            case "replaced" if lasting := [name for name in first.resources if name in second]:
                twist = {"replaced": random.choice(lasting)}
            case "spoilt":
                types = {name: each["type"] for name, (_, each) in first.resources.items()}
                name = random.choice([name for name in types if types[name] in _SPOILERS])
                twist = {"spoilt": (name, random.choice(_SPOILERS[types[name]]))}
            case "detour":
                twist = {"detour": other()}
            case "revert":
                twist, second = {"detour": second}, first.resources
        return cls(first.resources, second, is_far, is_stormy=random.random() < 0.4, **twist)

    def spoilt_template(self):
        name, values = self.spoilt
        home, definition = self.first[name]
        properties = {k: v for k, v in (definition["properties"] | values).items() if v is not None}
        return self.first | {name: (home, definition | {"properties": properties})}

    def __str__(self):
        lines = [f"    {line}" for line in _lines(self.first).values()]
        if self.spoilt:
            lines.append(f"  then {self.spoilt[0]} with {self.spoilt[1]}, which fails")
        if self.detour is not None:
            lines += ["  then, not waited for:", *_differences(self.first, self.detour)]
        lines += ["  becomes:", *_differences(self.first, self.second)]
        lines += [f"  with a request to replace {self.replaced}"] * bool(self.replaced)
        return "\n".join(lines + ["  in bad weather"] * self.is_stormy)


def spec(resources):
    return Spec.of(resources, {}, types=[definition["type"] for _, definition in resources.values()])


def path_of(name, resources):
    return "/".join((*resources[name][0], name))


def _lines(resources):
    def line(name, definition):
        properties = json.dumps(definition["properties"], default=lambda ref: f"<{ref.key}>").replace('"', "")
        return f"{path_of(name, resources)}: {definition['type'].removeprefix('OS::')} {properties}"

    return {path_of(name, resources): line(name, definition) for name, (_, definition) in resources.items()}


def _differences(before, after):
    old, new = _lines(before), _lines(after)
    changed = [
        f"  {'~' if path in old else '+'} {line}" for path, line in new.items() if old.get(path) != line
    ]
    return [*(f"  - {path}" for path in old if path not in new), *changed]
