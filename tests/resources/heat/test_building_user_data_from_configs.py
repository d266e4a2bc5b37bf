import base64
from email import message_from_string

import pytest

from tests.resources.nova import cloud_init
from tests.support.stacks import Stuck, attr, hot, ref, resource

SCRIPT = "#!/bin/sh\necho première\n"
INLINE = "#!/bin/sh\necho second\n"
MIME = "OS::Heat::MultipartMime"


def configs(script=SCRIPT):
    return {
        "script": resource("OS::Heat::SoftwareConfig", {"config": script, "inputs": [{"name": "port"}]}),
        "settings": resource(
            "OS::Heat::CloudConfig", {"cloud_config": {"packages": ["git"], "a": {"on": "yes"}}}
        ),
        "inner": resource(MIME, {"parts": [{"config": ref("settings")}, {"config": INLINE}]}),
        "all": resource(
            MIME,
            {
                "parts": [
                    {"config": ref("script"), "filename": "first.sh", "subtype": "x-shellscript"},
                    {"config": ref("inner"), "type": "multipart"},
                    {"config": "#!/bin/sh\necho third\n", "filename": "x-shellscript.txt"},
                ]
            },
        ),
    }


def parts(text):
    leaves = message_from_string(text).get_payload()
    return [(part.get_content_type(), part.get_filename(), part.get_payload(decode=True)) for part in leaves]


@pytest.mark.lab  # cloud-init is unpacked beside the lab
@pytest.mark.parametrize("kind", ["RAW", "SOFTWARE_CONFIG", "HEAT_CFNTOOLS"])
async def test_cloud_init_finds_every_part(stack, tmp_path, kind):
    server = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
    server |= {"user_data": ref("all"), "user_data_format": kind}
    await stack.apply(hot({**configs(), "server": resource("OS::Nova::Server", server)}))
    (sent,) = [call.body["server"] for call in stack.writes if call.path == "/servers"]
    boot = cloud_init.parse(base64.b64decode(sent["user_data"]), tmp_path)
    assert boot.scripts == [SCRIPT, INLINE, "#!/bin/sh\necho third\n"]
    assert boot.config == {"packages": ["git"], "a": {"on": "yes"}}


async def test_configs_read_as_in_heat(stack, lab):
    resources = configs() | {
        "map": resource("OS::Heat::StructuredConfig", {"config": {"port": {"get_input": "port"}}}),
        "component": resource(
            "OS::Heat::SoftwareComponent", {"configs": [{"tool": "script", "config": "x"}]}
        ),
    }
    template = hot(resources, {name: attr(name, "config") for name in resources})
    await stack.apply(template)
    with lab.heat.stack(template) as theirs:
        expected, actual = lab.heat.outputs(theirs), stack.outputs
    for name in ("inner", "all"):
        assert parts(actual.pop(name)) == parts(expected.pop(name))
    assert actual == expected


async def test_a_changed_part_makes_the_whole_anew_and_nothing_else(stack):
    outputs = {"text": attr("all", "config")}
    await stack.apply(hot(configs(), outputs))
    before = stack.ids()
    await stack.apply(hot(configs("#!/bin/sh\r\nnew\n"), outputs))
    assert {path for path, now in stack.ids().items() if now != before[path]} == {"script", "all"}
    assert parts(stack.outputs["text"])[0] == ("text/x-shellscript", "first.sh", b"#!/bin/sh\r\nnew\n")


async def test_a_secret_in_a_part_makes_the_whole_secret(stack):
    script = {"list_join": ["", ["#!/bin/sh\necho é ", attr("pin", "value")]]}
    resources = configs(script) | {"pin": resource("OS::Heat::RandomString", {"length": 3})}
    report = await stack.apply(hot(resources, {name: attr(name, "config") for name in configs()}))
    assert {name for name, output in report.outputs.items() if output.secret} == {"script", "all"}


async def test_adopted_configs_have_their_text(stacks):
    first, second = stacks.new(), stacks.new()
    template = hot(configs(), {"text": attr("all", "config")})
    await first.apply(template)
    await second.apply(template, adopt=first.ids())
    assert second.ids() == first.ids()
    assert second.outputs == first.outputs


@pytest.mark.parametrize(
    ("part", "complaint"),
    [
        ({"config": "0b0ae0a4-5c3a-4b8e-9d53-2f1a7c9e6d10"}, "none of this Stack's configs has it"),
        ({"config": ref("map")}, "names map, which holds a map"),
        ({"config": "x", "filename": "a\nb: c"}, "filename must be one line"),
    ],
)
async def test_a_part_that_cannot_be_used_is_named(stack, part, complaint):
    resources = {"map": resource("OS::Heat::StructuredConfig"), "all": resource(MIME, {"parts": [part]})}
    with pytest.raises(Stuck, match=complaint):
        await stack.apply(hot(resources))


async def test_a_component_has_one_config_for_an_action(stack):
    steps = [{"tool": "script"}, {"tool": "script", "actions": ["UPDATE"]}]
    with pytest.raises(Stuck, match="more than one config for the same action"):
        await stack.apply(hot({"c": resource("OS::Heat::SoftwareComponent", {"configs": steps})}))


async def test_a_multipart_that_is_not_ascii_is_taken_over(simulated, stack):
    text = 'Content-Type: multipart/mixed; boundary="b"\n\n--b\nContent-Type: text/plain\n\nGrüße\n--b--\n'
    joined = resource("OS::Heat::MultipartMime", {"parts": [{"config": text, "type": "multipart"}]})
    await stack.apply(hot({"joined": joined}, {"text": attr("joined", "config")}))
    assert "Grüße" in stack.outputs["text"]
