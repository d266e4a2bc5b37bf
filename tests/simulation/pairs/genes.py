"""A template is a function of its genes, so a near one is a few genes drawn again or exchanged."""

import re
from collections import defaultdict

from tests.simulation.nesting import Ref

_SLOT = re.compile(r"\d+")


class Sketch:
    """What a template is drawn with. A slot, such as `port1`, is a resource apart from its name."""

    def __init__(self, random, genes, shunned=()):
        self.genes, self.resources = {}, {}
        self.home = ()
        self._random, self._inherited, self._shunned = random, genes, dict(shunned)
        self._taken = defaultdict(list)

    def pick(self, key, *options):
        """The inherited choice, while it is still among the options."""
        if key in self._inherited and self._inherited[key] in options:
            choice = self._inherited[key]
        else:
            fresh = [each for each in options if key not in self._shunned or each != self._shunned[key]]
            choice = self._random.choice(fresh or options)
        self.genes[key] = choice
        return choice

    def claim(self, key, scope, *options):
        """Like `pick`, for what only one in the scope can have. None is always to be had."""
        choice = self.pick(key, *self.free(scope, options) or [None])
        self._taken[scope].append(choice)
        return choice

    def free(self, scope, options):
        return [each for each in options if each is None or each not in self._taken[scope]]

    def slots(self, kind, *odds):
        """Each has its odds of being there, in four."""
        slots = {f"{kind}{number}": [True] * n + [False] * (4 - n) for number, n in enumerate(odds)}
        return [slot for slot, options in slots.items() if self.pick(f"{slot}.present", *options)]

    def add(self, slot, type_name, /, **properties):
        kind = _SLOT.sub("", slot)
        usual = [] if f"{slot}.name" in self._shunned else self.free("names", [slot])
        inherited = self.free("names", [self._inherited.get(f"{slot}.name")])
        names = [name for name in inherited if name] or usual or [f"{kind}{n}" for n in range(9)]
        name = self.claim(f"{slot}.name", "names", *names)
        self.resources[name] = self.home, define(type_name, **properties)
        return Ref(name)


def define(type_name, /, **properties):
    return {"type": f"OS::{type_name}", "properties": {k: v for k, v in properties.items() if v is not None}}


def mutated(random, genes):
    """The genes to inherit, and the choices to avoid. Some exchange values with a sibling's."""
    genes, shunned = dict(genes), {}
    alike = defaultdict(list)
    for key in genes:
        alike[_SLOT.sub("", key)].append(key)
    for _ in range(random.choice((1, 2, 3, 5, 8))):
        keys = [key for key in random.choice(list(alike.values())) if key in genes]
        if len(keys) > 1 and random.random() < 0.5:
            one, other = random.sample(keys, 2)
            genes[one], genes[other] = genes[other], genes[one]
        elif keys:
            key = random.choice(keys)
            shunned[key] = genes.pop(key)
    return genes, shunned
