"""A delete comes before any plan has seen the spec's deletion policies."""

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.ledger import codec
from hearth.engine.model.goals import Hold
from hearth.template.data.values import UNKNOWN
from tests.engine.templates import group, names, net
from tests.support.scenery import neighbour
from tests.support.stacks import attr, hot, resource

RETAIN = {"deletion_policy": "Retain"}
MISTAKE = {"get_param": "no_such_parameter"}
POLICY = {"policy": {"type": "string", "default": "Delete"}}


def network(name="kept", **keys):
    return resource("OS::Neutron::Net", {"name": name}, **keys)


def template(subject, more=None, **sections):
    return hot({"subject": subject, "other": network("other"), **(more or {})}, **sections)


def nested(properties=None, **keys):
    return resource("inner.yaml", properties, **keys)


def inner(**keys):
    return {"inner.yaml": hot({"net": network(**keys)}, parameters=POLICY)}


def scaling(**keys):
    return resource("OS::Heat::AutoScalingGroup", {"min_size": 1, "max_size": 1, "resource": network(**keys)})


def inline(**keys):
    return resource("OS::Heat::Stack", {"template": hot({"net": network(**keys)})})


BY_PARAMETER = {"deletion_policy": {"get_param": "policy"}}
BROKEN = {
    "typo": resource("OS::Neutron::Nte"),
    "loop": network("loop", depends_on="loop", colour="red"),
    "script": resource("OS::Heat::Value", {"value": {"get_file": "missing.sh"}}),
    "lost": resource("missing.yaml"),
}
# What was applied; the last template and its other inputs; how many networks stay.
CASES = {
    "written out": (network(), template(network(**RETAIN)), {}, 1),
    "by a parameter": (
        network(),
        template(network(**BY_PARAMETER), parameters=POLICY),
        {"parameters": {"policy": "Retain"}},
        1,
    ),
    "by a condition, beside an environment that is no YAML": (
        network(),
        template(
            network(deletion_policy={"if": ["live", "Retain", "Delete"]}),
            parameters={"stage": {"type": "string", "default": "test"}},
            conditions={"live": {"equals": [{"get_param": "stage"}, "live"]}},
        ),
        {"environments": ["[", "parameters: {stage: live}"]},
        1,
    ),
    "among mistakes and missing values": (
        network(),
        template(
            resource("OS::Neutron::Nett", {"name": MISTAKE}, **RETAIN),
            BROKEN,
            parameters={"needed": {"type": "string"}, "lost_secret": {"type": "json"}},
            section="unknown",
        ),
        {"parameters": {"lost_secret": UNKNOWN, "undeclared": 1}},
        1,
    ),
    "on a nested stack whose file is gone": (nested(), template(nested(**RETAIN)), {"files": {}}, 1),
    "handed down through a value, beside a mistake": (
        nested(),
        template(
            nested({"policy": attr("wish", "value"), "size": MISTAKE, "more": attr("wish", "nothing")}),
            {"wish": resource("OS::Heat::Value", {"value": "Retain"})},
        ),
        {"files": inner(**BY_PARAMETER)},
        1,
    ),
    "in a template given as text": (inline(), template(inline(**RETAIN)), {}, 1),
    "for a scaling group's members": (scaling(), template(scaling(**RETAIN)), {}, 1),
    **{
        f"in a group whose count is {why}": (
            group(2, nested()),
            template(group(count, nested())),
            {"files": inner(**RETAIN)},
            2,
        )
        for why, count in {"the same": 2, "lower": 1, "a mistake": MISTAKE, "too high": 10**9}.items()
    },
    "in a group whose definition has a mistake": (
        group(2, nested()),
        template(group(2, nested({"policy": MISTAKE}))),
        {"files": inner(**RETAIN)},
        2,
    ),
    "never less": (network(**RETAIN), template(network(deletion_policy="Delete")), {}, 1),
    "not by the default of a parameter whose Secret is gone": (
        network(),
        template(network(**BY_PARAMETER), parameters={"policy": {"type": "string", "default": "Retain"}}),
        {"parameters": {"policy": UNKNOWN}},
        0,
    ),
    "not by an id that is unknown": (
        network(),
        template(network(external_id={"get_param": "id"}), parameters={"id": {"type": "string"}}),
        {},
        0,
    ),
    "not for another type": (network(), template(resource("OS::Neutron::Router", **RETAIN)), {}, 0),
}


@pytest.mark.parametrize(("before", "last", "inputs", "kept"), CASES.values(), ids=CASES)
async def test_a_policy_that_was_never_planned_counts(simulated, stack, before, last, inputs, kept):
    await stack.apply(template(before), files=inner())
    await stack.delete(last=stack.goal_for(last, **inputs))
    assert names(simulated, "networks") == ["kept"] * kept


async def test_a_template_that_cannot_be_read_holds_no_delete_and_is_told_of(simulated, stack):
    await stack.apply(template(network(**RETAIN)))
    await stack.delete(last=stack.goal_for("resources: ["))
    assert names(simulated, "networks") == ["kept"]
    assert [event.reason for event in stack.events if event.warning] == ["TemplateWarning"]


def disk(**keys):
    return resource("OS::Cinder::Volume", {"size": 1}, **keys)


async def test_volumes_that_are_retained_or_named_as_external_stay_unmarked(openstack, stack):
    await stack.apply(hot({"retained": disk(), "renamed": disk(), "same": disk(), "other": disk()}))
    ids = stack.ids()
    last = {
        "retained": disk(**RETAIN),
        "view": disk(external_id=ids["renamed"]),
        "same": disk(external_id=ids["same"]),
        "other": disk(),
    }
    await stack.delete(last=stack.goal_for(hot(last)))
    left = {volume["id"]: marker_of(volume) for volume in openstack.owned("volumes")}
    assert left == {ids[path]: None for path in ("retained", "renamed", "same")}
    for volume in left:
        openstack.delete(Api.VOLUME, f"/volumes/{volume}")


async def test_a_snapshot_is_taken_of_what_can_have_one(simulated, stack):
    await stack.apply(hot({"disk": disk(), "net": net()}))
    volume, snapshot = stack.id("disk"), {"deletion_policy": "Snapshot"}
    await stack.delete(last=stack.goal_for(hot({"disk": disk(**snapshot), "net": network(**snapshot)})))
    assert [each["volume_id"] for each in simulated.get(Api.VOLUME, "/backups/detail")["backups"]] == [volume]
    assert (simulated.owned("volumes"), names(simulated, "networks")) == ([], [])


async def test_a_wish_that_comes_while_the_delete_is_stuck_counts(openstack, stack):
    await stack.apply(template(network()))
    kept = stack.id("subject")
    port = openstack.post("network", "/ports", {"port": {"network_id": kept}})["port"]["id"]
    stack.start_delete()
    assert (await stack.stuck()).reason == "InUse"
    await stack.delete(last=stack.goal_for(template(network(**RETAIN))))
    assert names(openstack, "networks") == ["kept"]
    openstack.delete("network", f"/ports/{port}")
    openstack.delete("network", f"/networks/{kept}")


async def test_no_stored_state_has_the_delete_without_the_wish(simulated, stack, monkeypatch):
    """A recorded delete goes on without its Stack, and so without the spec."""
    monkeypatch.setattr("hearth.engine.ledger.chunks._RECORDS_PER_CHUNK", 1)
    await stack.apply(template(group(2, nested())), files=inner())
    await stack.ledger.flush()
    states, write = [], stack.store.write

    async def write_and_keep(index, data):
        await write(index, data)
        states.append(codec.decode(stack.store.chunks))

    stack.store.write = write_and_keep
    await stack.delete(last=stack.goal_for(template(group(2, nested())), files=inner(**RETAIN)))
    recorded = [
        record for state in states if state.head.deleting for chunk in state.chunks for record in chunk
    ]
    assert {record.policy for record in recorded if record.path.endswith("/net")} == {"Retain"}


@pytest.mark.parametrize(("resumed", "kept"), [(False, ["kept"]), (True, [])])
async def test_a_wish_seen_on_hold_lasts_until_a_plan_says_otherwise(simulated, stack, resumed, kept):
    await stack.apply(template(network()))
    stack.want(Hold(stack.goal_for(template(network(**RETAIN)))))
    await stack.until(lambda _: stack.record("subject").policy == "Retain")
    if resumed:
        await stack.apply(template(network()))
    await stack.delete()
    assert names(simulated, "networks") == kept


async def test_an_owner_that_is_given_the_id_keeps_an_object_that_another_resource_views(simulated, stack):
    await stack.apply(hot({"owner": network()}))
    view = network(external_id=stack.id("owner"))
    await stack.delete(retain=True)
    await (again := neighbour(stack)).apply(hot({"view": view}))
    await again.apply(hot({"view": view, "owner": network()}), adopt={"owner": view["external_id"]})
    await again.delete(last=again.goal_for(hot({"view": view, "owner": view})))
    assert names(simulated, "networks") == ["kept"]
