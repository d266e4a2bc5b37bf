"""Fuzzes the readers of the API server's replies, of a Stack's spec and of its status."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hearth.kube.client.decoding import DEEPEST, MOST_VALUES, OutOfBounds, decode, excess
from hearth.kube.objects.stack import Stack
from hearth.kube.status.building import Standing, build_status
from hearth.resources.core.outcomes import Blocked, Reason

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
# Quotes, escapes and brackets inside strings are what could mislead a scan of the text.
texts = st.text('[]{}",:\\\n aé1s', max_size=8) | st.sampled_from(["2026-01-01t00:00:00z", "0001-01-01"])
data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
TIME = "2026-01-05T09:27:39Z"
MANIFEST = {
    "metadata": {"name": "web", "generation": 1, "annotations": {"hearth-operator.io/ledger-id": "a"}},
    "spec": {
        "cloudCredentialsRef": {"secretName": "openstack"},
        "template": "text",
        "files": {"a": "b"},
        "parameters": {"size": 1},
        "parametersFrom": [{"name": "p", "stackOutputRef": {"name": "base", "output": "o", "path": [1]}}],
        "dependsOn": [{"name": "db"}],
        "deletionPolicy": "Retain",
        "approval": "Always",
        "interval": "1h",
        "stuckAfter": "5m",
    },
    "status": {
        "observedGeneration": 1,
        "conditions": [
            {"type": "Drifted", "status": "True", "reason": "A", "message": "B", "lastTransitionTime": TIME}
        ],
        "blockers": [{"path": "", "reason": "InvalidTemplate", "since": TIME}],
    },
}
HOLE = "put the text here"


def places(value, above=()):
    yield above
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*above, key))


def with_text_at(place, text):
    manifest = holder = json.loads(json.dumps(MANIFEST))
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = HOLE
    return json.dumps(manifest).replace(json.dumps(HOLE), text).encode()


def nested(value, levels, wrap):
    return wrap[0] * levels + json.dumps(value) + wrap[1] * levels


def depth(value):
    items = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, items), default=0) if isinstance(value, dict | list) else 0


wraps = st.sampled_from([("[", "]"), ('{"a":', "}"), ('{"]\\"":[],"}\\\\":', "}")])
levels = st.sampled_from([0, 0, 0, 1, DEEPEST - 8, DEEPEST + 1, 1200])


@seeded
@given(data, st.integers(0, 5))
def test_the_depth_is_told_from_the_text(value, deepest):
    assert bool(excess(json.dumps(value).encode(), deepest)) == (depth(value) > deepest)


@settings(seeded, max_examples=300)
@given(st.sampled_from([*places(MANIFEST["spec"], ("spec",))][1:]), data, levels, wraps)
def test_a_bad_field_of_the_spec_costs_no_other(place, value, levels, wrap):
    stack, sound = (
        Stack.parse(decode(with_text_at(place, nested(value, levels, wrap)))),
        Stack.parse(MANIFEST),
    )
    changed = [
        key
        for name, key in zip(stack.spec.__struct_fields__, stack.spec.__struct_encode_fields__, strict=True)
        if getattr(stack.spec, name) != getattr(sound.spec, name)
    ]
    assert changed in ([], [place[1]])
    assert stack.fault.startswith(f"spec.{place[1]}") or (not stack.fault and levels <= DEEPEST)
    assert stack.spec.deletion_policy == "Retain"
    assert stack.spec.patience.stuck_after >= 0 and len(stack.spec.dependencies) <= 2


@settings(seeded, max_examples=200)
@given(st.sampled_from([*places(MANIFEST["status"], ("status",))]), data, levels, wraps)
def test_any_stored_status_can_be_followed_by_another(place, value, levels, wrap):
    stack = Stack.parse(decode(with_text_at(place, nested(value, levels, wrap))))
    status, _ = build_status(Standing(stack, Blocked(Reason.INVALID_TEMPLATE, "No.")), 2e9)
    assert not stack.fault and status["phase"] == "CREATE_FAILED"
    assert Stack.parse(MANIFEST | {"status": status}).status == status


@seeded
@given(data, st.sampled_from([DEEPEST + 1, 1200]), wraps)
def test_a_deep_object_costs_the_others_in_a_list_nothing(value, levels, wrap):
    deep, other = nested(value, levels, wrap), {"spec": {"parameters": {"p": value}}}
    item = '{"metadata":{"name":"a","managedFields":[X]},"spec":{"parameters":{"p":X,"q":1}}}'
    items = ",".join([json.dumps(other), item.replace("X", deep), json.dumps(other)])
    before, found, after = decode(f'{{"items":[{items}]}}'.encode())["items"]
    assert before == after == other
    assert found == {"metadata": {"name": "a"}, "spec": {"parameters": {"p": {}, "q": 1}}}
    assert isinstance(found["spec"]["parameters"]["p"], OutOfBounds)


@seeded
@given(st.integers(0, 3000), st.binary(max_size=3), wraps)
def test_damaged_text_gives_an_object_or_a_value_error(position, damage, wrap):
    text = with_text_at(("spec", "parameters", "size"), nested(1, 1200, wrap))
    try:
        assert isinstance(decode(text[:position] + damage + text[position + 1 :]), dict)
    except ValueError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (nested(1, DEEPEST, "[]"), ""),
        (nested(1, DEEPEST + 1, "[]"), "spec.parameters.size is nested more than 200 levels deep."),
        (json.dumps([[]] * (MOST_VALUES - 1)), ""),
        (json.dumps([[]] * MOST_VALUES), "spec.parameters holds more than 250,000 values."),
        (json.dumps("[{," * MOST_VALUES), ""),
    ],
    ids=["deepest", "too deep", "widest", "too wide", "a string"],
)
def test_the_bounds_are_exact(text, fault):
    stack = Stack.parse(decode(with_text_at(("spec", "parameters", "size"), text)))
    assert stack.fault == fault
    assert fault or stack.spec.parameters == {"size": json.loads(text)}
