"""Draws nested templates. A spec is a function of its genes, so an update is a few genes drawn again."""

import json
from dataclasses import dataclass, field

from hearth.template.files.bundle import Bundle
from tests.simulation.kits import KITS
from tests.simulation.nesting import Ref, render

_KITS_PER_HISTORY = (1, 1, 2, 2, 3)


@dataclass(frozen=True)
class Spec:
    bundle: Bundle
    genes: dict = field(compare=False)
    types: list = field(compare=False)
    resources: dict = field(compare=False)
    """By name, each one's home and definition."""
    files: dict = field(compare=False)
    """The templates that its resources use as types."""

    @classmethod
    def of(cls, resources, files, genes=(), types=()):
        template, nested = render(resources)
        return cls(Bundle(template, nested | files, (), {}), genes, types, resources, files)

    def __str__(self):
        texts = {"template": self.bundle.template, **self.bundle.files}
        return "".join(
            f"\n    {name}: {key}: {json.dumps(value)}"
            for name, text in texts.items()
            for key, value in json.loads(text)["resources"].items()
        )


class Draft:
    """What a kit draws with. `made` has what the kits before it offer to later ones."""

    def __init__(self, author, genes):
        self.made = {}
        self.resources = {}
        self.files = {}
        self.types = []
        self.present = []
        self.used = {}
        self.admin, self.known = author.admin, author.known
        self.kit = ""
        self.kits = [kit.__name__ for kit in author.kits]
        self._author = author
        self._genes = genes
        self._home = ()

    def pick(self, key, *options):
        """A choice that an update may change."""
        key = f"{self.kit}.{key}"
        self.used[key] = self._genes.setdefault(key, self._author.random.random())
        return options[int(self.used[key] * len(options))]

    def fixed(self, key, *options):
        """A choice that holds for the whole history."""
        gene = self._author.fixed.setdefault(f"{self.kit}.{key}", self._author.random.random())
        return options[int(gene * len(options))]

    def maybe(self, key):
        return self.pick(key, False, True)

    def labels(self, name, *, tags=True):
        """A name and tags, which nearly every type updates in place."""
        given = self.pick(f"{name}.name", None, f"{self.kit}-{name}", f"{self.kit}-{name}-2")
        return {"name": given, "tags": self.pick(f"{name}.tags", None, ["a"], ["a", "b"]) if tags else None}

    def add(self, name, type_name, keys=None, /, **properties):
        name = f"{self.kit}_{name}"
        self.resources[name] = self._home, self.define(type_name, **properties) | (keys or {})
        return Ref(name)

    def define(self, type_name, /, **properties):
        """A definition for a group's members."""
        type_name = (
            type_name if type_name.endswith(".yaml") or type_name.startswith("AWS::") else f"OS::{type_name}"
        )
        self.types.append(type_name)
        return {"type": type_name, "properties": {k: v for k, v in properties.items() if v is not None}}

    def enter(self, kit):
        self.kit = kit.__name__
        depth = self.pick("depth", 0, 1, 2) if self.fixed("moves", False, False, True) else None
        depth = self.fixed("depth", 0, 1, 2) if depth is None else depth
        self._home = (self.kit, "inner")[:depth]

    def step_out(self):
        """What the kit adds next lies one level further out."""
        self._home = self._home[:-1]


class Author:
    """`known` has the ids of what the cloud holds from the start."""

    def __init__(self, random, known):
        self.random, self.known, self.fixed = random, known, {}
        weights = [traits.weight for traits in KITS.values()]
        chosen = random.choices(list(KITS), weights, k=random.choice(_KITS_PER_HISTORY))
        chosen += [liked for kit in chosen for liked in KITS[kit].likes if random.random() < 0.3]
        self._needed = [needed for kit in chosen for needed in KITS[kit].needs]
        self.kits = [kit for kit in KITS if kit in chosen or kit in self._needed]
        self.admin = any(KITS[kit].admin for kit in self.kits) or random.random() < 0.1

    def first(self):
        return self._draw({})

    def revise(self, spec):
        while True:
            redrawn = self.random.sample(
                list(spec.genes), min(self.random.choice((1, 3, 8)), len(spec.genes))
            )
            revised = self._draw({key: gene for key, gene in spec.genes.items() if key not in redrawn})
            if revised != spec:
                return revised

    def _draw(self, genes):
        draft = Draft(self, genes)
        for kit in self.kits:
            draft.enter(kit)
            if kit in self._needed or draft.pick("present", *[True] * 7, False):
                kit(draft)
                draft.present.append(draft.kit)
        return Spec.of(draft.resources, draft.files, draft.used, draft.types)
