import asyncio
import json
from subprocess import DEVNULL

import pytest

from hearth.engine.ledger.codec import decode
from tests.support.stacks import attr, hot, ref, resource
from tests.support.waiting import eventually_async


def waiting(timeout=600, count=1, **more):
    condition = resource(
        "OS::Heat::WaitCondition", {"handle": ref("handle"), "timeout": timeout, "count": count}
    )
    resources = {"handle": resource("OS::Heat::WaitConditionHandle"), "wait": condition, **more}
    return hot(resources, {"data": attr("wait", "data"), "curl": attr("handle", "curl_cli")})


async def test_a_boot_scripts_curl_command_works_unchanged(stack):
    script = {
        "str_replace": {
            "template": """notify --data-binary '{"data": "up"}'; notify""",
            "params": {"notify": attr("handle", "curl_cli")},
        }
    }
    stack.start(waiting(count=2, script=resource("OS::Heat::Value", {"value": script})))
    [record] = await eventually_async(lambda: stack.ledger.at("script"))
    shell = await asyncio.create_subprocess_shell(record.props["value"], stdout=DEVNULL, stderr=DEVNULL)
    assert await shell.wait() == 0
    report = await stack.done()
    assert json.loads(stack.outputs["data"]) == {"1": "up", "2": None}
    assert (report.outputs["curl"].secret, report.outputs["data"].secret) == (True, False)


async def test_a_signal_is_in_the_ledger_before_it_is_acknowledged(stack, caller):
    stack.start(waiting(count=2))
    assert (await caller.send("handle", {"id": "first"}))[0] == 200
    [records] = decode(stack.store.chunks).chunks
    assert [list(record.data["signals"]) for record in records if record.path == "handle"] == [["first"]]
    await stack.crash()
    await caller.send("handle", {"id": "first"})
    await stack.until(lambda report: report.progress and "1 of 2" in report.progress[0].message)
    await caller.send("handle", {"id": "second"})
    await stack.done()


async def test_a_timeout_is_a_named_blocker_and_a_late_signal_still_counts(stack, caller):
    stack.start(waiting(timeout=1))
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason, "0 of 1" in blocker.message) == ("wait", "TimedOut", True)
    await caller.send("handle")
    await stack.done()


async def test_a_failure_is_told_and_does_not_outlast_a_new_spec(stack, caller):
    stack.start(waiting())
    await caller.send("handle", {"status": "FAILURE", "reason": "no disk"})
    blocker = await stack.stuck()
    assert (blocker.reason, "no disk" in blocker.message) == ("ResourceError", True)
    stack.start(waiting(mended=resource("OS::Heat::None")))
    await caller.send("handle")
    await stack.done()


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"not json", 400),
        (b"[]", 400),
        (b'{"data": "\\ud800"}', 400),
        (b'{"data": ' + b"[" * 200 + b"]" * 200 + b"}", 400),
        (b'{"id": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", 400),
        (('{"data": ' + "[" * 200 + "]" * 200 + "}").encode("utf-16"), 400),
        ({"status": "FINE"}, 400),
        ({"colour": "red"}, 400),
        ({"data": "x" * 300_000}, 400),
        ({"data": "x" * 600_000}, 413),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_signal_is_refused_and_not_kept(stack, caller, body, status):
    stack.start(waiting())
    assert (await caller.send("handle", body))[0] == status
    assert stack.record("handle").data["signals"] == {}


async def test_a_secret_is_good_for_its_own_resource_alone(stack, caller):
    stack.start(waiting(other=resource("OS::Heat::WaitConditionHandle")))
    mine, theirs = (await caller.url("handle")).rpartition("/"), (await caller.url("other")).rpartition("/")
    assert (await caller.send(f"{mine[0]}/{theirs[2]}"))[0] == 404
    assert stack.record("handle").data["signals"] == {}


async def test_the_rate_is_bounded(stack, caller):
    stack.start(waiting())
    url = await caller.url("handle")
    for _ in range(2000):
        if (status := (await caller.send(url, method="GET"))[0]) != 405:
            break
    assert status == 429


async def test_an_update_handle_has_every_update_wait_again(stack, caller):
    def template(note):
        condition = resource(
            "AWS::CloudFormation::WaitCondition", {"Handle": ref("handle"), "Timeout": "600"}
        )
        resources = {"handle": resource("OS::Heat::UpdateWaitConditionHandle"), "wait": condition}
        return hot(resources, {"data": attr("wait", "Data")}, description=note)

    for note in ("first", "second"):
        stack.start(template(note))
        await stack.until(lambda report: report.progress)
        assert (await caller.send("handle", {"Status": "SUCCESS"}, "PUT"))[0] == 400
        await caller.send("handle", {"Status": "SUCCESS", "Reason": "", "UniqueId": "1", "Data": note}, "PUT")
        await stack.done()
        assert json.loads(stack.outputs["data"]) == {"1": note}


async def test_without_a_listener_it_is_refused_before_anything_is_created(stacks):
    stack = stacks.new()
    stack.start(waiting(net=resource("OS::Neutron::Net")))
    blocker = await stack.stuck()
    assert (blocker.reason, "--signal-url" in blocker.message, stack.writes) == ("InvalidTemplate", True, [])


def test_a_stack_is_not_complete_while_a_signal_that_came_as_it_concluded_is_unheeded(scene):
    member = {"type": "OS::Neutron::Net"}
    step = {
        "auto_scaling_group_id": ref("group"),
        "adjustment_type": "change_in_capacity",
        "scaling_adjustment": 1,
    }
    resources = {
        "group": resource("OS::Heat::AutoScalingGroup", {"resource": member, "min_size": 1, "max_size": 5}),
        "policy": resource("OS::Heat::ScalingPolicy", step),
    }

    @scene
    async def _(cloud, stack):
        write, alarms = stack.store.write, []

        async def slowly(index, data):
            await asyncio.sleep(0.5)
            if not alarms and stack.report().total == stack.report().ready > 0:
                alarms.append(asyncio.create_task(stack.engine.inbox.signal(stack.record("policy"), {})))
            await asyncio.sleep(0.5)
            await write(index, data)

        stack.store.write = slowly
        stack.start(hot(resources, {"size": attr("group", "current_size")}))
        await stack.until(lambda report: report.complete)
        assert alarms
        assert stack.outputs == {"size": 2}
