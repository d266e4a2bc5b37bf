import pytest

from tests.support.stacks import Stuck, attr, hot, ref, resource

CHILD = hot(
    {"net": resource("OS::Neutron::Net", {"name": {"get_param": "name"}})},
    {"name": attr("net", "name"), "token": {"get_param": "token"}},
    parameters={"name": {"type": "string"}, "token": {"type": "string", "default": "none"}},
)
FILES = {"child.yaml": CHILD, "https://example.org/child.template": CHILD}


def nested(**properties):
    properties = {"template": {"get_file": "child.yaml"}, "parameters": {"name": "one"}} | properties
    return resource("OS::Heat::Stack", properties)


async def test_a_stack_takes_parameters_and_gives_outputs(stack, simulated):
    before = simulated.inventory()
    given = {"name": ref("first"), "token": ref("password")}
    resources = {
        "first": resource("OS::Neutron::Net"),
        "password": resource("OS::Heat::RandomString"),
        "child": nested(parameters=given, context={"region_name": "RegionOne"}),
    }
    outputs = {"all": attr("child", "outputs"), "name": attr("child", "outputs", "name"), "id": ref("child")}
    report = await stack.apply(hot(resources, outputs), files=FILES)
    assert stack.outputs == {
        "all": {"name": stack.id("first"), "token": stack.record("password").data["value"]},
        "name": stack.id("first"),
        "id": stack.id("child"),
    }
    assert {name for name, output in report.outputs.items() if output.secret} == {"all"}
    await stack.delete()
    assert simulated.inventory() == before


async def test_a_template_may_come_from_another_resource(stack):
    source = resource("OS::Heat::TestResource", {"value": CHILD})
    resources = {"source": source, "child": nested(template=attr("source", "output"))}
    await stack.apply(hot(resources, {"name": attr("child", "outputs", "name")}))
    assert stack.outputs == {"name": "one"}


async def test_a_stack_has_a_timeout_of_its_own(stacks):
    clock = [0.0]
    stack = stacks.new(now=lambda: clock[0])
    endless = hot({"slow": resource("OS::Heat::TestResource", {"action_wait_secs": {"create": -1}})})
    stack.start(hot({"child": nested(template=endless, parameters={}, timeout=2)}))
    await stack.until(lambda report: "child/slow" in stack.ids() and stack.record("child/slow").wait)
    clock[0] = 121
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason) == ("child/slow", "TimedOut")
    assert "120 s" in blocker.message


async def test_a_cloudformation_stack_reads_its_template_from_the_files(stack):
    def template(url):
        child = resource("AWS::CloudFormation::Stack", {"TemplateURL": url, "Parameters": {"name": "one"}})
        return hot({"child": child}, {"name": attr("child", "Outputs.name"), "arn": ref("child")})

    await stack.apply(template("https://example.org/child.template"), files=FILES)
    assert stack.outputs["name"] == "one"
    assert stack.outputs["arn"].startswith("arn:openstack:heat::")
    with pytest.raises(Stuck, match=r"example\.org/other"):
        await stack.apply(template("https://example.org/other"), files=FILES)


async def test_a_chain_makes_its_members_in_turn_and_removes_them_backwards(stack):
    properties = {"resources": ["child.yaml", "OS::Neutron::Router", "OS::Neutron::Net"]}
    chain = resource("OS::Heat::ResourceChain", properties | {"resource_properties": {"name": "link"}})
    outputs = {"names": attr("chain", "name"), "second": attr("chain", "refs", 1)}
    await stack.apply(hot({"chain": chain}, outputs), files=FILES)
    assert stack.outputs == {"names": ["link"] * 3, "second": stack.id("chain/1")}
    made = [stack.id(path) for path in ("chain/0/net", "chain/1", "chain/2")]
    assert [call.path for call in stack.writes] == ["/networks", "/routers", "/networks"]
    await stack.delete()
    assert [call.path.rpartition("/")[2] for call in stack.writes[3:]] == made[::-1]


async def test_a_secret_written_into_a_templates_text_stays_hidden(stack):
    def template(name):
        text = hot({"net": resource("OS::Neutron::Net", {"name": name})}, {"name": attr("net", "name")})
        filled = {"str_replace": {"template": text, "params": {"PASSWORD": ref("password")}}}
        resources = {
            "password": resource("OS::Heat::RandomString"),
            "child": nested(template=filled, parameters={}),
        }
        return hot(resources, {"name": attr("child", "outputs", "name")})

    report = await stack.apply(template("a-PASSWORD"))
    assert report.outputs["name"].secret
    plan = repr(await stack.plan(template("b-PASSWORD")))
    assert "child/net" in plan
    assert stack.record("password").data["value"] not in plan
