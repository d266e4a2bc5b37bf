"""Spreads resources over nested templates, and threads references through parameters and outputs."""

import json
from collections import defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class Ref:
    """A resource's id, or with `path` one of its attributes that is text."""

    name: str
    path: tuple = ()

    def attr(self, *path):
        return Ref(self.name, path)

    @property
    def key(self):
        return "_".join(map(str, (self.name, *self.path)))


def text_of(resources, parameters=(), outputs=None):
    return json.dumps(
        {
            "heat_template_version": "2021-04-16",
            "parameters": {name: {"type": "string"} for name in parameters},
            "resources": resources,
            "outputs": {name: {"value": value} for name, value in (outputs or {}).items()},
        }
    )


def render(resources):
    """`resources` maps each name to its home, a tuple of nested stacks, and its definition."""
    bodies, given, outputs = defaultdict(dict, {(): {}}), defaultdict(dict), defaultdict(dict)

    def reach(ref, here):
        home = resources[ref.name][0]
        if home == here:
            return {"get_attr": [ref.name, *ref.path]} if ref.path else {"get_resource": ref.name}
        if home[: len(here)] == here:
            child = home[: len(here) + 1]
            outputs[child][ref.key] = reach(ref, child)
            return {"get_attr": [child[-1], ref.key]}
        given[here][ref.key] = reach(ref, here[:-1])
        return {"get_param": ref.key}

    def convert(value, here):
        if isinstance(value, dict):
            return {key: convert(item, here) for key, item in value.items()}
        if isinstance(value, list):
            return [convert(item, here) for item in value]
        return reach(value, here) if isinstance(value, Ref) else value

    def file_name(home):
        return "-".join(home) + ".yaml"

    for name, (home, definition) in resources.items():
        bodies[home][name] = convert(definition, home)
        for depth in range(len(home)):
            nested = home[: depth + 1]
            bodies[nested[:-1]][nested[-1]] = {"type": file_name(nested), "properties": given[nested]}
    files = {file_name(home): text_of(bodies[home], given[home], outputs[home]) for home in bodies if home}
    return text_of(bodies[()], (), outputs[()]), files
