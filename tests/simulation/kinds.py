"""The kinds of history. Each module here whose name ends in `history` declares one, as `KIND`."""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from random import Random
from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    history: Callable
    """Takes the journal, and gives an object with a coroutine `play`."""
    events: tuple
    """What it counts in the journal. A long run must meet each of them."""
    weight: int = 1
    """Its share of the seeds."""


@cache
def kinds():
    names = [each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)])]
    found = [import_module(f"{__package__}.{name}").KIND for name in names if name.endswith("history")]
    return {kind.name: kind for kind in found}


def kind_of(seed):
    """The kinds race for the seed, so a new kind takes some seeds and leaves the others as they were."""
    return min(kinds().values(), key=lambda kind: Random(f"{seed}/{kind.name}").expovariate(kind.weight))
