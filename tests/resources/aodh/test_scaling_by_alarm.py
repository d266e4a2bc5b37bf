"""An alarm holds the secret URL of a scaling policy, and calls it when it fires."""

import json
import secrets
from datetime import UTC, datetime

import pytest

from hearth.cloud.wire import Api
from hearth.resources.core.outcomes import Reason
from tests.simulation.site import call
from tests.support.homes import Resident
from tests.support.operator import Tenant
from tests.support.signals import free_port
from tests.support.stacks import attr, hot, ref, resource

URL = attr("policy", "signal_url")
WITH_TRUST = {"str_replace": {"template": "trust+url", "params": {"url": URL}}}
QUERY = '{"=": {"server_group": "web"}}'
RULE = "gnocchi_aggregation_by_resources_threshold_rule"


def scaling(action=WITH_TRUST, **changes):
    group = {"resource": resource("OS::Heat::RandomString"), "min_size": 1, "max_size": 5}
    policy = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 2}
    alarm = {"metric": "cpu", "resource_type": "instance", "query": QUERY, "aggregation_method": "mean"}
    alarm |= {"granularity": 300, "comparison_operator": "gt", "threshold": 50, "repeat_actions": False}
    resources = {
        "group": resource("OS::Heat::AutoScalingGroup", group),
        "policy": resource("OS::Heat::ScalingPolicy", policy | {"auto_scaling_group_id": ref("group")}),
        "alarm": resource(
            "OS::Aodh::GnocchiAggregationByResourcesAlarm", alarm | {"alarm_actions": [action]} | changes
        ),
    }
    return hot(resources, {"size": attr("group", "current_size"), "alarm": attr("alarm", "show")})


def the_alarm(cloud):
    (alarm,) = call(cloud, Api.ALARMING, "GET", "/alarms")
    return alarm


def edit(cloud, **fields):
    alarm = the_alarm(cloud)
    kept = {name: alarm[name] for name in ("name", "type", "description", "alarm_actions", "repeat_actions")}
    rule = {RULE: alarm[RULE] | {"query": QUERY}}
    call(cloud, Api.ALARMING, "PUT", f"/alarms/{alarm['alarm_id']}", kept | rule | fields)


@pytest.mark.uses("aodh")
def test_an_alarm_that_fires_in_aodh_scales_the_group(cluster, namespace, operator, lab):
    port = free_port()
    operator.restart(f"--signal-listen=127.0.0.1:{port}", f"--signal-url=http://127.0.0.1:{port}")
    server = {"id": secrets.token_hex(4), "server_group": "web", "metrics": {"cpu": {}}}
    metric = lab.post("metric", "/resource/instance", server)["metrics"]["cpu"]
    tenant = Tenant(cluster, namespace, lab)
    stack = tenant.stack("web", scaling())
    assert stack.ready(120)["outputs"]["size"] == 1

    lab.post("metric", f"/metric/{metric}/measures", [{"timestamp": datetime.now(UTC), "value": 90}])
    status = stack.until(lambda status: status["outputs"]["size"] == 3, 120)

    (alarm,) = lab.owned("alarms")
    token = alarm["alarm_actions"][0].rpartition("/")[2]
    assert alarm["state"] == "alarm"
    assert token not in json.dumps([status, tenant.list("events")]) + operator.log
    stack.delete().gone(120)
    assert lab.owned("alarms") == []


@pytest.mark.parametrize("action", [URL, WITH_TRUST, ref("policy")], ids=["url", "trust", "reference"])
def test_each_way_to_name_a_policy_gives_its_plain_url(scene, action):
    @scene
    async def _(cloud, stack):
        await stack.apply(scaling(action))
        assert the_alarm(cloud)["alarm_actions"] == [stack.record("policy").signal_url]
        assert stack.report().outputs["alarm"].secret
        assert await stack.drift() == []


def test_drift_in_the_actions_shows_no_url(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(scaling())
        edit(cloud, alarm_actions=["http://hooks.invalid/theirs"])
        (drift,) = map(str, await stack.drift())
        assert "alarm_actions" in drift
        assert "http" not in drift


def test_an_update_neither_rearms_a_fired_alarm_nor_narrows_its_query_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(scaling())
        edit(cloud, state="alarm")
        before = the_alarm(cloud)
        await stack.apply(scaling(severity="critical"))
        assert the_alarm(cloud)["severity"] == "critical"
        assert (the_alarm(cloud)["state"], the_alarm(cloud)[RULE]) == ("alarm", before[RULE])


def test_a_recovered_alarm_is_pointed_at_the_policys_new_url(scene):
    @scene
    async def _(cloud, stack):
        lost = Resident(stack)
        await lost.apply(scaling())
        before = the_alarm(cloud)
        found = lost.successor(await lost.lose())
        found.start(scaling())
        plan = await found.awaited_plan()
        assert "http" not in str(plan)
        found.amend(approve=plan.id)
        await found.until(lambda report: report.complete)
        assert the_alarm(cloud)["alarm_id"] == before["alarm_id"]
        assert the_alarm(cloud)["alarm_actions"] == [found.record("policy").signal_url]
        await found.close()


@pytest.mark.parametrize(
    ("action", "reason", "words"),
    [
        ("trust+heat://", Reason.INVALID_TEMPLATE, "has Aodh call Heat"),
        ("policy", Reason.INVALID_TEMPLATE, "is no URL"),
        ("log://", Reason.FORBIDDEN, "only an administrator"),
    ],
)
def test_an_action_that_cannot_work_is_named(scene, action, reason, words):
    @scene
    async def _(cloud, stack):
        stack.start(scaling(action))
        blocker = await stack.stuck()
        assert (blocker.reason, words in blocker.message) == (reason, True)
