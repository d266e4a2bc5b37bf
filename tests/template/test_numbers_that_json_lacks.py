import pytest

from hearth.engine.graph.offline import render
from hearth.template.data.errors import TemplateError
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle

HEAD = "heat_template_version: 2021-04-16\n"


@pytest.mark.parametrize("value", [".inf", "{a: [1, -.inf]}", "[.nan]"])
def test_a_property_that_holds_one_is_refused(value):
    template = HEAD + f"resources: {{v: {{type: OS::Heat::Value, properties: {{value: {value}}}}}}}"
    with pytest.raises(TemplateError, match=r"value holds \.inf or \.nan"):
        render(Bundle(template, {}, (), {}), "test", Limits())


async def test_an_output_that_holds_one_fails(stack):
    report = await stack.apply(HEAD + "outputs: {bad: {value: [.inf]}, good: {value: 1.5}}")
    assert ".inf or .nan" in report.outputs["bad"].error
    assert report.outputs["good"].value == 1.5
