import asyncio
import base64
import json
import re
import sys
from email import message_from_bytes
from subprocess import PIPE

from hearth.engine.model.goals import Patience
from tests.support.stacks import attr, hot, ref, resource

# Its default collectors call a metadata address, so they are taken away as well as not asked for.
AGENT = """
from os_collect_config import collect
collect.COLLECTORS = {"request": collect.COLLECTORS["request"]}
collect.main()
"""
SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"network": "private"}]}
SCRIPT = {
    "group": "script",
    "config": "#!/bin/sh\necho $word",
    "inputs": [{"name": "word", "default": "hello"}, {"name": "site", "replace_on_change": True}],
    "outputs": [{"name": "result"}, {"name": "trouble", "error_output": True}],
}


def deploying(
    kind="SoftwareDeployment", config=None, outputs=None, user_data_format="SOFTWARE_CONFIG", **given
):
    target = {"servers": {"a": ref("vm")}} if "Group" in kind else {"server": ref("vm")}
    resources = {
        "vm": resource(
            "OS::Nova::Server", SERVER | {"user_data_format": user_data_format}, metadata={"role": "web"}
        ),
        "config": config or resource("OS::Heat::SoftwareConfig", SCRIPT),
        "deploy": resource(f"OS::Heat::{kind}", {"config": ref("config"), **target, **given}),
    }
    return hot(resources, outputs)


async def answer(caller, action, other_than=None, **body):
    inputs, offer = await caller.offer("vm", action, other_than=other_than)
    await caller.send(inputs["deploy_signal_id"], {"deploy_status_code": 0, **body})
    return inputs, offer


def collector_settings(cloud, server_id):
    """As the guest finds them, in the file that its user data writes."""
    server = cloud.get("compute", f"/servers/{server_id}", microversion="2.3", admin=True)["server"]
    parts = message_from_bytes(base64.b64decode(server["OS-EXT-SRV-ATTR:user_data"])).get_payload()
    hook = parts[0].get_payload(decode=True).decode()
    packed = re.search(r"echo (\S+) \| base64 -d > /var/lib/heat-cfntools/cfn-init-data", hook)[1]
    return json.loads(base64.b64decode(packed))["os-collect-config"]


async def test_the_real_agent_collects_a_deployment_whose_answer_becomes_attributes(
    openstack, stack, caller, tmp_path
):
    stack.start(
        deploying(outputs={"result": attr("deploy", "result"), "out": attr("deploy", "deploy_stdout")})
    )
    await caller.offer("vm", "CREATE")
    url = collector_settings(openstack, stack.id("vm"))["request"]["metadata_url"]
    settings = tmp_path / "agent.conf"
    settings.write_text(f"[DEFAULT]\ncachedir = {tmp_path}\n[request]\nmetadata_url = {url}\n")
    arguments = "--config-file", str(settings), "--one-time", "--print", "request"
    agent = await asyncio.create_subprocess_exec(sys.executable, "-c", AGENT, *arguments, stdout=PIPE)
    collected = json.loads((await agent.communicate())[0])

    assert (list(collected), collected["request"]["role"]) == (["request"], "web")
    [offer] = collected["request"]["deployments"]
    inputs = {each["name"]: each["value"] for each in offer["inputs"]}
    assert (offer["group"], offer["config"], inputs["word"]) == ("script", SCRIPT["config"], "hello")
    assert (inputs["deploy_server_id"], inputs["deploy_signal_verb"]) == (stack.id("vm"), "POST")
    await caller.send(
        inputs["deploy_signal_id"], {"deploy_status_code": 0, "deploy_stdout": "hi", "result": "7"}
    )
    await stack.done()
    assert stack.outputs == {"result": "7", "out": "hi"}


async def test_each_action_is_offered_once_under_an_id_that_survives_a_restart(stack, caller):
    actions = ["CREATE", "UPDATE", "DELETE"]
    stack.start(deploying(actions=actions))
    _, created = await caller.offer("vm", "CREATE")
    await stack.crash()
    assert (await answer(caller, "CREATE"))[1] == created
    await stack.done()

    stack.start(deploying(actions=actions, input_values={"word": "again"}))
    inputs, updated = await answer(caller, "UPDATE")
    assert (inputs["word"], updated["id"] != created["id"]) == ("again", True)
    await stack.done()

    stack.start(deploying(actions=actions, input_values={"site": "b"}))
    assert (await answer(caller, "DELETE"))[0]["site"] is None
    assert (await answer(caller, "CREATE"))[0]["site"] == "b"
    await stack.done()

    stack.start_delete()
    await answer(caller, "DELETE")
    await stack.done()


async def test_a_delete_undoes_the_last_config_that_existed(stack, caller):
    template = json.loads(deploying(actions=["DELETE"]))
    await stack.apply(json.dumps(template))
    template["resources"]["deploy"]["properties"]["config"] = "someone else's"
    stack.start(json.dumps(template))
    assert (await stack.stuck()).reason == "ReferenceNotFound"
    stack.start_delete()
    assert (await answer(caller, "DELETE"))[1]["config"] == SCRIPT["config"]
    await stack.done()


async def test_a_failure_is_told_and_a_retry_runs_it_again(stack, caller):
    stack.start(deploying())
    _, failed = await answer(
        caller, "CREATE", deploy_status_code=2, deploy_stderr="no such file", trouble="much"
    )
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason) == ("deploy", "ResourceError")
    assert all(text in blocker.message for text in ("exited with 2", "no such file", "trouble: much"))
    stack.engine.retry()
    await answer(caller, "CREATE", other_than=failed["id"])
    await stack.done()


async def test_a_silent_server_holds_a_delete_aloud_and_one_that_is_gone_does_not(simulated, stack, caller):
    await stack.apply(deploying(actions=["DELETE"]))
    stack.engine.patience = Patience(stuck_after=0.2)
    stack.start_delete()
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason, "Abandon" in blocker.message) == ("deploy", "TimedOut", True)
    simulated.delete("compute", f"/servers/{stack.id('vm')}")
    await stack.until(lambda report: report.complete)


async def test_a_structured_group_fills_in_inputs_and_gathers_outputs(stack, caller):
    config = resource("OS::Heat::StructuredConfig", {"config": {"greeting": [{"get_input": "word"}]}})
    outputs = {"codes": attr("deploy", "deploy_status_codes")}
    stack.start(deploying("StructuredDeploymentGroup", config, outputs, input_values={"word": "hi"}))
    assert (await answer(caller, "CREATE"))[1]["config"] == {"greeting": ["hi"]}
    await stack.done()
    assert stack.outputs == {"codes": {"a": 0}}


async def test_a_component_runs_for_its_own_actions_and_no_signal_waits_for_nothing(stack, caller):
    steps = [{"actions": ["UPDATE"], "config": "true", "tool": "script"}]
    config = resource("OS::Heat::SoftwareComponent", {"configs": steps})
    await stack.apply(deploying(config=config, signal_transport="NO_SIGNAL"))
    assert await caller.offers("vm") == []
    await stack.apply(deploying(config=config, signal_transport="NO_SIGNAL", name="next"))
    inputs, offer = await caller.offer("vm", "UPDATE")
    assert (offer["group"], offer["name"], "deploy_signal_id" in inputs) == ("component", "next", False)


async def test_a_server_that_does_not_poll_is_named(stack):
    stack.start(deploying(user_data_format="RAW"))
    assert "SOFTWARE_CONFIG" in (await stack.stuck()).message
