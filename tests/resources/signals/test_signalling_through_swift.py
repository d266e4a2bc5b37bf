import asyncio
import json
from functools import partial

import pytest

from hearth.cloud.wire import Api, Request
from hearth.engine.model.goals import Adoption
from tests.simulation.guests import SIGNAL_URL, inputs_of, visit
from tests.support.account import exchange
from tests.support.homes import Resident
from tests.support.scenery import SERVER, names
from tests.support.stacks import Stack, attr, hot, ref, resource

POLLS_SWIFT = {"software_config_transport": "POLL_TEMP_URL"}
HANDLE = resource("OS::Heat::SwiftSignalHandle")


def waiting(count=1, timeout=60):
    wait = resource("OS::Heat::SwiftSignal", {"handle": ref("handle"), "timeout": timeout, "count": count})
    return {"handle": HANDLE, "wait": wait}


def deploying(server, **given):
    values = {"server": ref("vm"), "config": ref("config"), "signal_transport": "TEMP_URL_SIGNAL"} | given
    return {
        "vm": server,
        "config": resource("OS::Heat::SoftwareConfig", {"group": "script", "config": "true"}),
        "deploy": resource("OS::Heat::SoftwareDeployment", values),
    }


def server(**more):
    return resource("OS::Nova::Server", SERVER | {"user_data_format": "SOFTWARE_CONFIG"} | POLLS_SWIFT | more)


def machine(**place):
    return resource("OS::Heat::DeployedServer", POLLS_SWIFT | {"deployment_swift_data": place})


async def noted(stack, path, key):
    return await stack.until(
        lambda _: next((r.data[key] for r in stack.ledger.at(path) if key in r.data), None)
    )


async def polled(stack):
    return (await noted(stack, "vm", "polled"))["url"]


async def offered(stack, call, url, action):
    """The inputs of the offer that the guest finds for this action."""

    def inputs(_):
        document = call("GET", url).body
        offers = map(inputs_of, document.get("deployments", ()) if isinstance(document, dict) else ())
        return next((each for each in offers if each["deploy_action"] == action), None)

    return await stack.until(inputs)


@pytest.mark.uses("swift")
async def test_guests_are_served_by_an_operator_that_has_no_listener(openstack, stacks):
    stack, before = stacks.new(timeout=60), openstack.inventory()
    place = {"container": "plans", "object": "web 1/plan"}
    resources = waiting(count=2) | deploying(
        server(deployment_swift_data=place), actions=["CREATE", "DELETE"]
    )
    resources["other"] = machine()
    resources["note"] = resource(
        "OS::Heat::SoftwareDeployment", {"server": ref("other"), "signal_transport": "NO_SIGNAL"}
    )
    outputs = {
        "data": attr("wait", "data"),
        "out": attr("deploy", "deploy_stdout"),
        "curl": attr("handle", "curl_cli"),
    }
    outputs |= {name: attr(name, "os_collect_config", "request", "metadata_url") for name in ("vm", "other")}
    stack.start(hot(resources, outputs))

    handle = await noted(stack, "handle", "swift_url")
    for body in (b"", b"no JSON", {"id": "db", "data": "up"}):
        assert exchange("PUT", handle, body).status == 201
    url = await polled(stack)
    inputs = await offered(stack, exchange, url, "CREATE")
    await stack.crash()
    exchange(inputs["deploy_signal_verb"], inputs["deploy_signal_id"], {"deploy_stdout": "hi"})
    await stack.done()

    shown = stack.outputs
    assert (json.loads(shown["data"]), shown["out"], shown["vm"]) == ({"1": None, "db": "up"}, "hi", url)
    assert shown["curl"] == f"curl -i -X PUT '{handle}'"
    assert all(stack.report().outputs[name].secret for name in ("curl", "vm", "other"))
    assert len(exchange("GET", shown["other"]).body["deployments"]) == 1
    assert (exchange("PUT", url, b"{}").status, exchange("GET", handle).status) == (401, 401)
    assert await stack.drift() == []

    stack.start_delete()
    exchange("PUT", (await offered(stack, exchange, url, "DELETE"))["deploy_signal_id"], {})
    await stack.done()
    assert openstack.inventory() == before


def test_a_failure_is_told_without_the_url_and_a_late_signal_still_counts(scene):
    @scene
    async def _(cloud, stack):
        stack.start(hot(waiting(timeout=5)))
        url = await noted(stack, "handle", "swift_url")
        visit(cloud, "PUT", url, {"data": "x" * 600_000})
        blocker = await stack.stuck()
        assert (blocker.reason, "512 KiB" in blocker.message) == ("TimedOut", True)
        signature = url.partition("?")[2].partition("&")[0]
        visit(cloud, "PUT", url, {"id": 1, "status": "FAILURE", "reason": f"curl {signature} failed"})
        await stack.until(lambda report: any(each.reason == "ResourceError" for each in report.blockers))
        assert "curl temp_url_sig=****** failed" in stack.report().blockers[0].message
        visit(cloud, "PUT", url, {"id": 1, "unknown": "field"})
        await stack.done()
        assert (
            "x-account-meta-temp-url-key" not in cloud.handle(Request(Api.OBJECT_STORE, "HEAD", "/")).headers
        )


def test_a_wait_handle_gives_a_url_in_swift_or_else_the_operators(scene):
    handle = resource("OS::Heat::WaitConditionHandle", {"signal_transport": "TEMP_URL_SIGNAL"})
    wait = resource("OS::Heat::WaitCondition", {"handle": ref("handle"), "timeout": 60})

    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"handle": handle}, {"signal": attr("handle", "signal")}))
        assert visit(cloud, "PUT", json.loads(stack.outputs["signal"])["alarm_url"]).status == 201
        await stack.apply(hot({"handle": handle, "wait": wait}))
        await stack.apply(hot({}))
        assert names(cloud, "containers") == []

        cloud.faults.absent.add(Api.OBJECT_STORE)
        outputs = {"signal": attr("handle", "signal"), "agent": attr("vm", "os_collect_config")}
        await stack.apply(hot({"handle": handle, "vm": server()}, outputs))
        assert all(SIGNAL_URL in str(value) for value in stack.outputs.values())
        cloud.faults.absent.clear()
        await stack.apply(hot({"handle": handle, "vm": server(name="renamed")}, outputs))
        assert (names(cloud, "containers"), SIGNAL_URL in str(stack.outputs["agent"])) == ([], True)


@pytest.mark.parametrize(
    ("resources", "has_swift", "words"),
    [
        (waiting(), False, "Swift"),
        (deploying(server()), False, "Swift"),
        (deploying(server(software_config_transport="POLL_SERVER_CFN")), True, "--signal-url"),
        (deploying(server(), signal_transport="CFN_SIGNAL"), True, "--signal-url"),
        (
            {"vm": server(user_data_format="RAW", deployment_swift_data={"object": "a"})},
            True,
            "SOFTWARE_CONFIG",
        ),
    ],
)
def test_a_guest_that_nobody_could_serve_is_refused_before_the_first_change(
    scene, resources, has_swift, words
):
    @scene
    async def _(cloud, stack):
        cloud.faults.absent.update([] if has_swift else [Api.OBJECT_STORE])
        deaf = Stack(stack.transport, now=stack.host.now, offload=stack.host.offload)
        deaf.start(hot(resources))
        assert words in (await deaf.blocked()).message
        assert deaf.writes == []


def test_a_guest_is_told_where_to_poll_next_and_a_deployment_that_goes_is_withdrawn(scene):
    @scene
    async def _(cloud, stack):
        call = partial(visit, cloud)
        await stack.apply(hot(deploying(machine(), signal_transport="NO_SIGNAL")))
        old = await polled(stack)
        stack.start(hot(deploying(machine(container="plans"), signal_transport="NO_SIGNAL")))
        await asyncio.sleep(60)
        new = call("GET", old).body["os-collect-config"]["request"]["metadata_url"]
        await stack.done()
        assert (call("GET", old).status, len(call("GET", new).body["deployments"])) == (401, 1)
        await stack.apply(hot({"vm": machine(container="plans")}))
        assert call("GET", new).body["deployments"] == []


def test_a_place_that_the_template_names_leaves_what_is_there_as_it_was(scene):
    @scene
    async def _(cloud, stack):
        def by_hand(method, path, body=None, **headers):
            return cloud.handle(Request(Api.OBJECT_STORE, method, path, body=body, headers=headers))

        by_hand("POST", "/", **{"x-account-meta-temp-url-key-2": "theirs"})
        by_hand("PUT", "/plans")
        by_hand("PUT", "/plans/taken", "a stranger's")
        stack.start(hot({"vm": server(deployment_swift_data={"container": "plans", "object": "taken"})}))
        assert ((await stack.stuck()).reason, cloud.inventory()["servers"]) == ("InUse", [])

        free = partial(server, deployment_swift_data={"container": "plans", "object": "free"})
        await stack.apply(hot({"vm": free()}))
        await stack.apply(hot({"vm": free(user_data="#!/bin/sh")}))
        assert visit(cloud, "GET", await polled(stack)).body["deployments"] == []
        await stack.delete()
        assert [each["name"] for each in by_hand("GET", "/plans").body] == ["taken"]
        assert (by_hand("GET", "/plans/taken").body, names(cloud, "containers")) == (
            "a stranger's",
            ["plans"],
        )
        assert [value for name, value in by_hand("HEAD", "/").headers.items() if "key" in name] == ["theirs"]


def test_a_recovered_stack_serves_its_guests_at_the_urls_that_they_know(scene):
    outputs = {"handle": ref("handle"), "data": attr("wait", "data"), "vm": attr("vm", "os_collect_config")}
    outputs["other"] = attr("other", "os_collect_config")
    template = hot(waiting() | {"vm": server(), "other": machine(container="plans")}, outputs)

    @scene
    async def _(cloud, stack):
        first = Resident(stack)
        first.start(template)
        visit(cloud, "PUT", await noted(first, "handle", "swift_url"), {"data": "up"})
        await first.done()
        shown, before = first.outputs, cloud.inventory()
        second = Resident(stack, ledger=await first.lose())
        await second.apply(template)
        assert (second.outputs, cloud.inventory()) == (shown, before)
        await second.delete()
        assert names(cloud, "containers") == []


@pytest.mark.uses("swift")
async def test_a_handle_that_heat_made_keeps_its_url_and_its_signals(lab, stacks):
    outputs, stack = {"url": ref("handle"), "data": attr("wait", "data")}, stacks.new()
    with lab.heat.stack(hot({"handle": HANDLE}, {"url": ref("handle")})) as made:
        url, [listed] = lab.heat.outputs(made)["url"], lab.heat.resources(made)
        for body in ({"data": "one"}, b"", {"id": "x", "data": 3}):
            exchange("PUT", url, body)
        lab.heat.update(made, hot(waiting(count=3), outputs))
        adopt = {"handle": Adoption(listed["physical_resource_id"], data={"swift_url": url})}
        await stack.apply(hot(waiting(count=3), outputs), adopt=adopt)
        assert stack.outputs == lab.heat.outputs(made)
        await stack.delete()
        assert stack.writes == []
