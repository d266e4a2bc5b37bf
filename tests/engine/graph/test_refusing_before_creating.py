"""Mistakes that show only once the real values have reached a nested template."""

import pytest

from tests.engine.templates import child, group, net, subnet, volume
from tests.support.stacks import attr, hot, ref, resource

GIVEN = {"get_param": "given"}
SMALL = {"given": {"type": "number", "constraints": [{"range": {"max": 5}}]}}
NESTED = resource("in.yaml", {"given": GIVEN, "network": ref("net")})
ANY = {"network": {"type": "string"}}
LATER = {"yaql": {"expression": "$.data.len() * 0 + 1", "data": attr("net", "status")}}


def start(stack, outer, inner, given):
    template = hot({"net": net(), "outer": outer}, parameters={"given": {"type": "string"}})
    stack.start(template, files={"in.yaml": inner}, parameters={"given": given})


@pytest.mark.parametrize(
    ("outer", "inner", "given", "words"),
    [
        (NESTED, hot({}, parameters=SMALL | ANY), "6", "given"),
        (group(2, NESTED), hot({}, parameters=SMALL | ANY), "6", "given"),
        (NESTED, child({"disk": volume(size=GIVEN)}, "given", "network"), "big", "size"),
        (NESTED, child({"many": group(GIVEN, volume(sise=1))}, "given", "network"), "1", "sise"),
        (
            NESTED,
            child({"net": net(), "sub": subnet(ip_version=GIVEN)}, "given", "network"),
            "5",
            "ip_version",
        ),
        (group(LATER, resource("OS::Nova::Sever")), "", "", "Did you mean OS::Nova::Server"),
        (group(LATER, resource("in.yaml")), child({"disk": volume(sise=1)}), "", "sise"),
    ],
)
async def test_nothing_is_created(stack, outer, inner, given, words):
    start(stack, outer, inner, given)
    blocker = await stack.stuck()
    assert (blocker.reason, words in blocker.message) == ("InvalidTemplate", True), blocker
    assert stack.writes == []


async def test_a_template_that_is_sound_only_with_its_real_values_runs(stack):
    parameters = {"given": {"type": "string", "default": "not a number"}} | ANY
    start(stack, NESTED, hot({"disk": volume(size=GIVEN)}, parameters=parameters), "1")
    await stack.done()
    assert stack.record("outer/disk").props["size"] == 1


async def test_a_duplicate_key_is_told_once_and_the_last_wins(stack):
    template = hot({"net": net(name="first")}).replace('"first"', '"first", "name": "last"')
    await stack.apply(template)
    await stack.apply(template, interval=900)
    [warning] = [event for event in stack.events if event.warning]
    assert (warning.reason, "name" in warning.message) == ("TemplateWarning", True)
    assert stack.record("net").props["name"] == "last"
