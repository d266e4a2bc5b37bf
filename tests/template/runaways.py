"""Small inputs in which one thing is multiplied by another, each with the words that refuse it."""

import json

from hearth.template.files.bundle import Bundle
from tests.engine.shapes import NOTHING, many, param, value
from tests.engine.templates import child, group, net, volume
from tests.support.stacks import attr, hot, resource

LONG = "x" * 100_000
NAME = "n" * 990
BUDGET, NAMES, VALUE = "--max-evaluated-bytes", "--max-name-length", "--max-value-bytes"


def grown(piece, times):
    """A function that gives `piece` a thousand times `times`."""
    return {"str_replace": {"template": "@" * 1000, "params": {"@": piece * times}}}


def members(member, count=9000):
    return Bundle(hot({"g": group(count, member)}))


def stacks(text, properties=None, count=4000, environment=None):
    template = hot({"g": group(count, resource("one.yaml", properties))})
    return Bundle(template, {"one.yaml": text}, [json.dumps(environment or {})])


def long_paths():
    files = {f"{level}.yaml": hot({f"🔥{NAME}": resource(f"{level + 1}.yaml")}) for level in range(8)}
    return Bundle(hot({NAME: resource("0.yaml")}), files | {"8.yaml": hot({"g": group(9000, NOTHING)})})


def typed(type_name, given):
    return stacks(hot({}, parameters={"p": {"type": type_name}}), {"p": given}, count=1)


def merged_aliases():
    text = (
        f"parameter_merge_strategies: {{p: merge}}\nparameters: {{p: [[&a {'x' * 20_000}{', *a' * 1000}]]}}"
    )
    return Bundle(hot({}, parameters={"p": {"type": "comma_delimited_list"}}), {}, [text] * 100)


def long_cycle():
    names = [f"resource{at}" for at in range(5000)]
    links = {name: NOTHING | {"depends_on": names[(at + 1) % 5000]} for at, name in enumerate(names)}
    return Bundle(hot(links))


def registry_for_every_stack():
    below = {"g": {"*": many("r", 9000, lambda _: {"OS::A": "OS::B"})}}
    return stacks(hot({}), count=9000, environment={"resource_registry": {"resources": below}})


RUNAWAYS = {
    "group-name": (NAMES, lambda: Bundle(hot({LONG: group(9000, NOTHING)}))),
    "member-type": (NAMES, lambda: members(resource(LONG))),
    "file-name": (NAMES, lambda: Bundle(hot({"r": resource(f"{LONG}.yaml")}), {f"{LONG}.yaml": hot({})})),
    "parameter-name": (NAMES, lambda: stacks(child({}, LONG))),
    "registry-target": (
        NAMES,
        lambda: stacks(hot({}), environment={"resource_registry": {"OS::*": f"OS::{LONG}*"}}),
    ),
    "paths": (BUDGET, long_paths),
    "nested-type": (BUDGET, lambda: stacks(hot({"r": resource(LONG)}))),
    "property-name": (BUDGET, lambda: members(resource("OS::Heat::None", {LONG: 1}))),
    "metadata": (BUDGET, lambda: members(NOTHING | {"metadata": {"a": LONG}})),
    "description": ("--max-ledger-bytes", lambda: stacks(hot({"disk": volume() | {"description": LONG}}))),
    "numbers": (BUDGET, lambda: members(value([10**4000] * 100))),
    "registry-entries": (BUDGET, registry_for_every_stack),
    "one-record": ("do not fit the ledger", lambda: Bundle(hot({"r": value(grown("\x01", 30_000))}))),
    "json-text": (VALUE, lambda: typed("json", {"list_join": ["", ["[", grown("[],", 3000), "0]"]]})),
    "commas": (VALUE, lambda: typed("comma_delimited_list", grown("ab,", 10_000))),
    "commas-in-a-list": (VALUE, lambda: typed("comma_delimited_list", [grown("ab,", 10_000)])),
    "aliases-in-many-files": (VALUE, merged_aliases),
    "environments": ("--max-environments", lambda: Bundle(hot({}), {}, ["{}"] * 100_000)),
    "mistakes": ("Unknown property", lambda: members(net(**many("x", 150, int)), 500)),
    "cycle": ("... ->", long_cycle),
    "outputs": (BUDGET, lambda: Bundle(hot({}, many("o", 100, lambda _: grown("x", 5000))))),
    "whole-group-for-each": (
        BUDGET,
        lambda: Bundle(hot({"a": group(2000, net()), "b": group(2000, value(attr("a", "refs")))})),
    ),
    "stack-name": (
        BUDGET,
        lambda: stacks(
            hot({"r": resource("OS::Heat::None", {"a": param("OS::stack_name")})}),
            environment={"parameter_defaults": {"OS::stack_name": [LONG] * 20}},
        ),
    ),
}
