"""Seeded property tests: whatever the input, the only exception is a TemplateError."""

import contextlib
import json
from pathlib import Path

import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hearth.cli.files.packing import to_yaml
from hearth.engine.graph.examine import examine
from hearth.engine.graph.offline import render, runaway
from hearth.template.data.errors import TemplateError
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from hearth.template.files.documents import read_document
from hearth.template.syntax.versions import DIALECTS
from hearth.text.decoding import NotText, decode

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
CASES = [
    case
    for path in sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
    for case in map(json.loads, path.read_text(encoding="utf-8").splitlines())
    if case.get("stage") != "parse"
]
FUNCTIONS = sorted(
    {name for table in DIALECTS.values() for each in table.values() for name in each.functions}
    | {"if", "Fn::If", "equals", "not", "and", "or"}
)
KEYS = "type value template params for_each expression data keys values min max default resources r g x"
WORDS = [*KEYS.split(), "", ",", "0", "%index%", "c.yaml", "json", "resource.0", "OS::Heat::Value", "merge"]
scalars = st.sampled_from([*WORDS, None, True, False, 0, 1, -1, 2.5, 10**400, float("inf"), float("nan")])
data = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3)
        | st.dictionaries(st.sampled_from(FUNCTIONS), inner, min_size=1, max_size=1)
    ),
    max_leaves=8,
)
TIGHT = {
    "max_resources": 4,
    "max_nesting": 2,
    "max_name_length": 12,
    "max_data_depth": 8,
    "max_yaml_nodes": 100,
    "max_value_bytes": 2000,
    "max_evaluated_bytes": 30_000,
    "max_ledger_bytes": 8000,
}


def run(bundle):
    errors, warnings = examine(bundle, Limits())
    assert all(problem.message for problem in (*errors, *warnings))
    with contextlib.suppress(TemplateError):
        render(bundle, "test", Limits())


def slots(tree):
    items = tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
    return [slot for key, item in items for slot in ((tree, key), *slots(item))]


def with_one_part_replaced(case, position, replacement):
    texts = {"": case["template"], **case.get("files", {}), **dict(enumerate(case.get("environments", ())))}
    trees = {name: read_document(text, "sample").data for name, text in texts.items()}
    parameters = dict(case["parameters"])
    places = [slot for tree in (*trees.values(), parameters) for slot in slots(tree)]
    holder, key = places[position % len(places)]
    holder[key] = replacement
    texts = {name: json.dumps(tree) for name, tree in trees.items()}
    files = {name: texts[name] for name in case.get("files", {})}
    return Bundle(
        texts[""], files, [text for name, text in texts.items() if isinstance(name, int)], parameters
    )


@seeded
@given(st.binary() | st.text().map(str.encode) | st.text("-?:,[]{}#&*!|>'\"%@ \n\ta1<=.").map(str.encode))
def test_any_bytes(content):
    try:
        text = decode(content)
    except NotText:
        text = content.decode("latin-1")  # Any text at all can arrive in a Stack's spec.
    run(Bundle(text))
    run(Bundle(f"heat_template_version: rocky\noutputs:\n a:\n  value: {text}", environments=[text]))


@settings(seeded, max_examples=400)
@given(st.sampled_from(CASES), st.integers(0, 10_000), data)
def test_a_real_template_with_one_part_replaced(case, position, replacement):
    run(with_one_part_replaced(json.loads(json.dumps(case)), position, replacement))


@seeded
@given(st.sampled_from(CASES), st.integers(0, 10_000), st.integers(0, 9), st.text(max_size=3))
def test_a_real_template_with_a_typing_mistake(case, position, cut, typed):
    text = case["template"]
    position %= len(text)
    run(Bundle(text[:position] + typed + text[position + cut :], case.get("files", {})))


@settings(seeded, max_examples=100)
@given(st.sampled_from(CASES), st.data())
def test_a_real_template_under_tight_limits(case, draw):
    """Wherever a limit strikes, validation and a Stack both refuse the template."""
    name = draw.draw(st.sampled_from(list(TIGHT)))
    limits = Limits(**{name: draw.draw(st.integers(0, TIGHT[name]))})
    bundle = Bundle(case["template"], case.get("files", {}), case.get("environments", ()), case["parameters"])
    errors = examine(bundle, limits).errors
    try:
        refused = runaway(render(bundle, "stack", limits, allow_missing=True).outputs)
    except TemplateError as error:
        refused = error
    if not refused or "--max-" in str(refused):
        assert bool(errors) == bool(refused)


@settings(seeded, max_examples=100)
@given(data, data, st.sampled_from(["json", "comma_delimited_list", "string"]), st.booleans())
def test_any_parameter_and_environment(given_value, section, type_name, as_text):
    member = {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "p"}}}
    template = {
        "heat_template_version": "rocky",
        "parameters": {"p": {"type": type_name}},
        "resources": {"g": {"type": "OS::Heat::ResourceGroup", "properties": {"resource_def": member}}},
    }
    merged = {"parameters": {"p": section}, "parameter_merge_strategies": {"p": "deep_merge"}}
    environments = [merged, merged, {"resource_registry": {"resources": {"*": section}}}]
    parameters = {"p": json.dumps(given_value) if as_text else given_value}
    run(Bundle(json.dumps(template), {}, list(map(json.dumps, environments)), parameters))


@seeded
@given(st.text() | st.text(" \t\n\r#-:a1é\x85"))
def test_any_text_survives_packing(text):
    packed = to_yaml({"spec": {"files": {text: text}, "environments": [text]}})
    assert yaml.load(packed, yaml.CSafeLoader) == {"spec": {"files": {text: text}, "environments": [text]}}
