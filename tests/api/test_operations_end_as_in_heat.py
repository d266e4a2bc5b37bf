import json
import re

import pytest

from tests.api.templates import CHILD, NESTED, NETWORK, port_in, step
from tests.support.account import exchange
from tests.support.compute import attachment, server, volume
from tests.support.manual import DOCS
from tests.support.stacks import hot, resource
from tests.support.waiting import eventually


def state(heat, stack):
    return heat.show(stack)["stack_status"]


def own_events(heat, stack):
    return [state for name, state in heat.events(stack) if name == stack.partition("/")[0]]


def test_a_stack_lives_and_leaves_its_events(openstack, heat):
    stack = heat.create(NETWORK, "Web_1", parameters={"password": "hunter2"}, tags="a,b")
    shown, (name, stack_id) = heat.show(stack), stack.split("/")
    assert {key: shown["parameters"][key] for key in ("size", "password", "OS::stack_id")} == {
        "size": "5",
        "password": "******",
        "OS::stack_id": stack_id,
    }
    assert heat.outputs(stack)["password"] == "hunter2"
    assert heat.call("POST", "/stacks", {"stack_name": name, "template": NETWORK}).status == 409
    moved = heat.call("GET", f"/stacks/{name}/resources", query={"nested_depth": 1})
    assert moved.headers["location"] == f"{heat.base}/stacks/{stack}/resources?nested_depth=1"

    assert heat.call("PATCH", f"/stacks/{stack}", {"parameters": {"label": "second"}}).status == 202
    assert state(heat, stack).startswith("UPDATE")
    heat.wait(stack, "UPDATE_COMPLETE")
    assert (heat.outputs(stack)["password"], heat.show(stack)["tags"]) == ("hunter2", ["a", "b"])
    assert "second" in [each["name"] for each in openstack.owned("networks")]
    heat.update(stack, NETWORK)
    assert (heat.outputs(stack)["password"], heat.show(stack)["tags"]) == ("unset", [])

    heat.delete(stack)
    assert heat.call("GET", f"/stacks/{name}").status == heat.call("DELETE", f"/stacks/{stack}").status == 404
    actions = ("CREATE", "UPDATE", "UPDATE", "DELETE")
    assert own_events(heat, stack) == [
        f"{each}_{end}" for each in actions for end in ("IN_PROGRESS", "COMPLETE")
    ]
    assert stack_id in [each["id"] for each in heat.get("/stacks", show_deleted="true")["stacks"]]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ({"template": "a: [b"}, "StackValidationFailed"),
        ({"template": NETWORK, "parameters": {"nmae": "x"}}, "UnknownUserParameter"),
        ({"template": hot({"vm": server(flavor="m9.missing")})}, "StackValidationFailed"),
        ({"template": NETWORK, "stack_name": "9 lives"}, "StackValidationFailed"),
        ({"template": NETWORK, "timeout_mins": "soon"}, "HTTPBadRequest"),
        ({"template": NETWORK, "files": ["x"]}, "HTTPBadRequest"),
    ],
)
def test_a_bad_request_stores_nothing(heat, body, kind):
    reply = heat.call("POST", "/stacks", {"stack_name": "bad"} | body)
    assert (reply.status, reply.body["error"]["type"]) == (400, kind)
    assert heat.tenant.list("stacks") == heat.kept("inputs", "trust") == heat.trusts() == []


def test_a_failure_is_final_until_the_next_request(frontend, heat):
    stack = heat.create(hot({"good": step(), "bad": step(fail=True)}), expect="CREATE_FAILED")
    assert heat.states(stack)["bad"] == "CREATE_FAILED"
    events = heat.events(stack)
    frontend.operator.restart(*frontend.operator_flags)
    heat.update(stack, hot({"good": step(), "bad": step()}))
    assert heat.events(stack)[: len(events)] == events
    assert own_events(heat, stack) == [
        "CREATE_IN_PROGRESS",
        "CREATE_FAILED",
        "UPDATE_IN_PROGRESS",
        "UPDATE_COMPLETE",
    ]


def test_the_rollback_flag_takes_back_a_create_and_an_update(openstack, heat):
    networks, resources = openstack.owned("networks"), {"net": resource("OS::Neutron::Net")}
    failing = hot(resources | {"bad": step(fail=True) | {"depends_on": "net"}})
    stack = heat.create(failing, disable_rollback=False, expect=None)
    heat.wait(stack, "ROLLBACK_COMPLETE")
    assert own_events(heat, stack)[1:] == ["CREATE_FAILED", "ROLLBACK_IN_PROGRESS", "ROLLBACK_COMPLETE"]
    assert len(openstack.owned("networks")) == len(networks)
    heat.update(stack, hot(resources))
    kept = heat.resources(stack)[0]["physical_resource_id"]
    heat.update(stack, failing, expect=None)
    heat.wait(stack, "ROLLBACK_COMPLETE")
    assert [each["physical_resource_id"] for each in heat.resources(stack)] == [kept]
    assert heat.get(f"/stacks/{stack}/template") == json.loads(hot(resources))


def test_an_operation_fails_at_its_deadline(heat):
    stack = heat.create(hot({"slow": step(action_wait_secs={"create": 3000})}), timeout_mins=1, expect=None)
    (stored,) = heat.tenant.list("stacks")
    assert stored["spec"]["timeout"] == "1m"
    earlier = {"spec": {"heatApi": {"request": {"at": "2020-01-01T00:00:00Z"}}}}
    heat.tenant.patch("stacks", stored["metadata"]["name"], earlier)
    heat.wait(stack, "CREATE_FAILED", 30)
    assert "The time is up" in heat.show(stack)["stack_status_reason"]


def test_a_failed_delete_names_the_holder_and_goes_on(openstack, heat):
    stack = heat.create(NESTED, files={CHILD: NETWORK})
    port = port_in(openstack, heat.outputs(stack)["net"])
    heat.delete(stack, expect="DELETE_FAILED")
    reason = heat.show(stack)["stack_status_reason"]
    assert "child/net" in reason and port.removeprefix("/ports/") in reason
    openstack.delete("network", port)
    eventually(lambda: state(heat, stack) == "DELETE_COMPLETE", 120)


def test_a_nested_stack_is_a_stack(heat):
    stack = heat.create(NESTED, "top", files={CHILD: NETWORK})
    child, net = heat.resources(stack, nested_depth=1)
    assert (child["resource_type"], net["parent_resource"]) == (CHILD, "child")
    url = heat.call("GET", f"/stacks/{child['physical_resource_id']}").headers["location"]
    inner = url.partition("/stacks/")[2]
    assert heat.show(inner)["parent"] == stack.partition("/")[2]
    assert heat.outputs(inner)["net"] == net["physical_resource_id"]
    assert [len(heat.get("/stacks", show_nested=flag)["stacks"]) for flag in ("false", "true")] == [1, 2]
    assert "nested in the stack top" in heat.call("DELETE", f"/stacks/{inner}").body["error"]["message"]


def test_a_check_finds_what_is_gone_and_an_update_makes_it_again(openstack, heat):
    stack = heat.create(NETWORK)
    openstack.delete("network", f"/networks/{heat.outputs(stack)['net']}")
    heat.act(stack, "check", "CHECK_FAILED")
    heat.update(stack, NETWORK)
    assert openstack.get("network", f"/networks/{heat.outputs(stack)['net']}")
    heat.act(stack, "check", "CHECK_COMPLETE")


def test_a_restore_brings_back_the_data_and_the_inputs(openstack, heat):
    resources = {"server": server(), "volume": volume(), "link": attachment()}
    stack = heat.create(hot(resources))
    snapshot = heat.call("POST", f"/stacks/{stack}/snapshots", {"name": "monday"}).body["id"]
    heat.wait(stack, "SNAPSHOT_COMPLETE", 120)
    heat.update(stack, hot(resources | {"later": step()}))
    assert heat.call("POST", f"/stacks/{stack}/snapshots/{snapshot}/restore").status == 202
    heat.wait(stack, "RESTORE_COMPLETE", 120)
    assert heat.states(stack).keys() == resources.keys()
    assert openstack.owned("servers")[0]["image"]["id"] == openstack.owned("images")[0]["id"]
    heat.delete(stack, timeout=120)


def test_a_snapshots_image_goes_before_the_trust(heat):
    stack = heat.create(hot({"server": server()}))
    heat.call("POST", f"/stacks/{stack}/snapshots", {})
    heat.wait(stack, "SNAPSHOT_COMPLETE")
    with heat.cloud.outage("glance-api"):
        heat.delete(stack)
        assert len(heat.trusts()) == 1
    for keeper in heat.tenant.list("stacks"):
        heat.tenant.patch("stacks", keeper["metadata"]["name"], {"spec": {"interval": "9m"}})


def test_any_replica_answers_and_the_operator_needs_none(frontend, heat):
    stack = heat.create(hot({"slow": step(action_wait_secs={"create": 2})}), expect=None)
    frontend.api.kill()
    eventually(lambda: heat.tenant.list("stacks")[0]["status"].get("phase") == "CREATE_COMPLETE")
    frontend.api.start(*frontend.api_flags)
    assert own_events(heat, stack) == ["CREATE_IN_PROGRESS", "CREATE_COMPLETE"]
    first = heat.get(f"/stacks/{stack}/events", sort_dir="asc", limit=1)["events"][0]["id"]
    assert heat.events(stack, marker=first) == heat.events(stack)[1:]


def test_the_metrics_are_those_of_the_manual(frontend, heat):
    heat.get("/stacks")
    text, manual = (
        exchange("GET", f"{frontend.api.url}/metrics").body,
        (DOCS / "guides/monitoring.md").read_text(),
    )
    served = set(re.findall(r"# TYPE (hearth_\w+) (?:counter|histogram)", text))
    assert served == set(re.findall(r"`(hearth_api_\w+)`", manual))
    assert 'hearth_api_requests_total{method="GET",route="/stacks",status="200"}' in text


def test_a_stack_that_git_manages_is_read_only_and_masked(heat):
    heat.tenant.put_secret("hidden", {"password": "hunter2"})
    source = {"name": "password", "secretKeyRef": {"name": "hidden", "key": "password"}}
    made = heat.tenant.stack("shop", NETWORK, parametersFrom=[source])
    heat.tenant.patch(
        "stacks", "shop", {"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}}
    )
    made.ready()
    stack = heat.call("GET", "/stacks/shop").headers["location"].partition("/stacks/")[2]
    assert heat.outputs(stack)["password"] == "******"
    parts = ("", "/environment", "/files", "/template", "/events", "/resources/net", "/outputs/password")
    assert "hunter2" not in json.dumps([heat.get(f"/stacks/{stack}{part}") for part in parts])
    for method, part, body in (
        ("DELETE", "", None),
        ("PUT", "", {"template": NETWORK}),
        ("POST", "/actions", {"suspend": None}),
        ("POST", "/snapshots", {}),
        ("PATCH", "/resources/net", {"mark_unhealthy": True}),
    ):
        reply = heat.call(method, f"/stacks/{stack}{part}", body)
        assert (reply.status, "Flux manages it as Stack shop" in reply.body["error"]["message"]) == (
            403,
            True,
        )
