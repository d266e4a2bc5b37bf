"""Makes a pair that fails as small as it can be while it fails in the same way."""

import re
from dataclasses import replace
from functools import partial

from tests.simulation.nesting import Ref
from tests.simulation.pairs.trial import Trial
from tests.simulation.playing import play_with

_PARTICULAR = re.compile(
    r"[0-9a-f]{8}-[0-9a-f-]{27}|nest/|inner/|"
    r"(?i:Managed |\bsim?-\S+ |\S+-port-\S+ )|(?<=port-)\w+|\breq-\S+|\d+"
)
_TEMPLATES = ("first", "second", "detour")


def symptom(broken):
    """What two failures of one kind have in common."""
    return broken and _PARTICULAR.sub("", re.split(r"; |\n|\. ", str(broken))[0])[:150]


def outcome(seed, pair):
    """The seed gives the kind of cloud, and the weather."""
    return play_with(seed, partial(Trial, pair=pair))


def shrink(seed, pair, wanted):
    tried, shrunk = set(), True
    while shrunk:
        shrunk = False
        for step in _steps(pair):
            smaller = step(pair)
            if smaller == pair or not _is_whole(smaller) or (key := repr(smaller)) in tried:
                continue
            tried.add(key)
            if symptom(outcome(seed, smaller).broken) == wanted and _is_valid(seed, smaller):
                pair, shrunk = smaller, True
    return pair


def _is_valid(seed, pair):
    later = [each for each in (pair.second, pair.detour) if each not in (None, pair.first)]
    return not any(outcome(seed, type(pair)(each, each)).broken for each in later)


def _steps(pair):
    """The largest first. The last resources of a template are those that no other names."""
    for plain in ({"is_stormy": False}, {"detour": None}, {"spoilt": ()}, {"replaced": ""}):
        yield partial(replace, **plain)
    yield lambda pair: replace(pair, second=pair.detour or pair.second, detour=None)
    yield lambda pair: replace(pair, second=pair.first)
    yield partial(_each, _flat, _TEMPLATES)
    names = list(dict.fromkeys(name for field in _TEMPLATES for name in reversed(getattr(pair, field) or {})))
    for name in names:
        yield partial(_each, partial(_without, name), _TEMPLATES)
    for name in names:
        yield from (partial(_each, partial(_without, name), [field]) for field in _TEMPLATES[::2])
        yield partial(_unchanged, name)
        for key in (pair.second.get(name) or pair.first.get(name) or (0, {"properties": ()}))[1][
            "properties"
        ]:
            if key in ("mac_address", "security_groups", "rules", "sub_ports", "block_device_mapping_v2"):
                yield partial(_each, partial(_unset, name, key), _TEMPLATES)


def _each(change, fields, pair):
    present = {field: getattr(pair, field) for field in fields if getattr(pair, field) is not None}
    return replace(pair, **{field: change(resources) for field, resources in present.items()})


def _flat(resources):
    return {name: ((), definition) for name, (_, definition) in resources.items()}


def _without(name, resources):
    gone = {name}
    for other, (_, definition) in resources.items():
        gone |= {other} if gone & _named_in(definition) else set()
    return {other: each for other, each in resources.items() if other not in gone}


def _unset(name, key, resources):
    if name not in resources:
        return resources
    home, definition = resources[name]
    properties = {other: value for other, value in definition["properties"].items() if other != key}
    return resources | {name: (home, definition | {"properties": properties})}


def _unchanged(name, pair):
    if name in pair.first and name in pair.second:
        return replace(pair, second=pair.second | {name: pair.first[name]})
    return pair


def _is_whole(pair):
    templates = [getattr(pair, field) or {} for field in _TEMPLATES]
    whole = all(_named_in(definition) <= each.keys() for each in templates for _, definition in each.values())
    return whole and (not pair.spoilt or pair.spoilt[0] in pair.first)


def _named_in(value):
    if isinstance(value, dict | list):
        return set().union(*map(_named_in, value.values() if isinstance(value, dict) else value))
    return {value.name} if isinstance(value, Ref) else set()
