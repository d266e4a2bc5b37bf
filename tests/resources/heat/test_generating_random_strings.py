import re

import pytest

from hearth.engine.model.goals import Adoption
from tests.support.stacks import Stuck, attr, hot, ref, resource

RANDOM = "OS::Heat::RandomString"
SHAPES = [
    ({}, "[a-zA-Z0-9]{32}"),
    ({"sequence": "octdigits", "length": 40}, "[0-7]{40}"),
    ({"character_classes": [{"class": "hexdigits"}], "length": 40}, "[0-9A-F]{40}"),
    (
        {
            "character_classes": [{"class": "digits"}],
            "character_sequences": [{"sequence": "!", "min": 3}],
            "length": 4,
        },
        r"(?=.*\d)(?=(.*!){3}).{4}",
    ),
    ({"character_sequences": [{"sequence": "%"}], "length": 200}, "(?=.*%)(?=.*[a-z])[%a-zA-Z0-9]{200}"),
]
EVERY_SHAPE = hot(
    {f"r{n}": resource(RANDOM, properties) for n, (properties, _) in enumerate(SHAPES)},
    {f"r{n}": attr(f"r{n}", "value") for n in range(len(SHAPES))},
)


def password(properties=None, **more):
    outputs = {"value": attr("password", "value"), "reference": ref("password")}
    return hot({"password": resource(RANDOM, properties), **more}, outputs)


def assert_shapes(outputs):
    for n, (_, pattern) in enumerate(SHAPES):
        assert re.fullmatch(pattern, outputs[f"r{n}"])


async def test_strings_have_the_shape_that_was_asked_for(stack):
    await stack.apply(EVERY_SHAPE)
    assert_shapes(stack.outputs)


def test_heat_gives_the_same_shapes(lab):
    with lab.heat.stack(EVERY_SHAPE) as theirs:
        assert_shapes(lab.heat.outputs(theirs))


async def test_a_string_is_secret_and_stays_until_its_salt_changes(stack):
    report = await stack.apply(password())
    value = stack.outputs["value"]
    assert stack.outputs["reference"] == value
    assert all(output.secret for output in report.outputs.values())

    await stack.crash()
    net = {"net": resource("OS::Neutron::Net", {"name": ref("password")})}
    assert value not in repr(await stack.plan(password(**net)))
    await stack.apply(password(**net))
    assert stack.outputs["value"] == value
    await stack.apply(password({"salt": "pepper"}))
    assert stack.outputs["value"] != value


async def test_a_string_is_adopted_only_with_its_value(stack):
    with pytest.raises(Stuck, match="only together with its value"):
        await stack.apply(password(), adopt={"password": "old-name"})
    stack.start(password(), adopt={"password": Adoption("old-name", data={"value": "from-heat"})})
    await stack.done()
    assert stack.outputs == {"value": "from-heat", "reference": "from-heat"}


@pytest.mark.parametrize(
    ("properties", "complaint"),
    [
        ({"length": 2, "character_sequences": [{"sequence": "ab", "min": 2}]}, "length is less than"),
        ({"character_classes": []}, "no characters to draw from"),
    ],
)
async def test_an_impossible_string_is_refused(stack, properties, complaint):
    with pytest.raises(Stuck, match=complaint):
        await stack.apply(password(properties))
