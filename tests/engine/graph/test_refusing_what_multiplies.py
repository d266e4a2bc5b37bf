"""The operator and `hearth validate` refuse the same runaways, in the same words, before anything is made."""

import pytest

from hearth.engine.graph.examine import examine
from hearth.engine.model.goals import Apply
from hearth.template.data.limits import MIB, Limits
from hearth.template.files.bundle import Bundle
from tests.engine.shapes import NOTHING, SHAPES, value
from tests.engine.templates import group
from tests.support.stacks import attr, hot
from tests.template.runaways import RUNAWAYS, grown

QUICK = ["group-name", "paths", "numbers", "one-record", "outputs", "environments"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in RUNAWAYS]
)
async def test_validate_and_the_operator_name_the_same_cause(name, stacks):
    words, make = RUNAWAYS[name]
    errors = examine(make(), Limits()).errors
    assert words in errors[0].message
    assert len("\n".join(map(str, errors))) < 30_000

    stack = stacks.new()
    stack.want(Apply(make(), stack.name))
    blocker = await stack.stuck()
    assert (blocker.reason, stack.ledger.is_empty()) == ("InvalidTemplate", True)
    assert words in blocker.message


def test_a_long_name_or_a_large_value_is_fine_where_it_is_not_multiplied():
    resources = {"n" * 1000: group(100, NOTHING), "large": value(grown("x", 4000))}
    assert examine(Bundle(hot(resources)), Limits()) == ([], [])


async def test_an_output_that_passes_a_limit_only_with_the_clouds_values_holds_up_no_update(stacks):
    stack = stacks.new(limits=Limits(max_yaql_items=2))
    outputs = {"sorted": {"yaql": {"expression": "$.data.orderBy($)", "data": attr("ids", "value")}}}
    resources = {"g": group(3, value(1)), "ids": value(attr("g", "refs"))}
    await stack.apply(hot(resources, outputs))
    report = await stack.apply(hot(resources | {"more": NOTHING}, outputs))
    assert "--max-yaql-items" in report.outputs["sorted"].error


async def test_outputs_that_no_ledger_holds_fail_by_themselves(stack):
    template = hot({}, {"small": "x", "first": grown("x", 5000), "second": grown("y", 5000)})
    [warning] = examine(Bundle(template), Limits()).warnings
    outputs = (await stack.apply(template)).outputs
    assert [output.error for output in outputs.values()] == ["", "", warning.message]


@pytest.mark.parametrize("name", ["readers_of_nested_references", "readers_of_nested_attributes"])
async def test_what_many_read_from_a_nested_stack_is_worked_out_once(name, stacks):
    files = SHAPES[name](200)
    stack = stacks.new(limits=Limits(max_evaluated_bytes=2 * MIB))
    await stack.apply(files.pop(""), files=files)
    assert stack.record("reader7").props["value"] in (stack.id("inner/g/7"), "7")
