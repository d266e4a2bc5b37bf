import asyncio
import base64
import json
import time

import pytest

from hearth.api.writing.sweeping import sweep
from hearth.kube.client.api import Kube
from hearth.kube.client.config import Connection
from tests.api.templates import CHILD, NESTED, NETWORK
from tests.support.account import exchange
from tests.support.api import add_user
from tests.support.operator import StackHandle
from tests.support.stacks import hot, resource
from tests.support.waiting import eventually

READS = ("", "/resources", "/events", "/template", "/environment", "/files", "/outputs", "/snapshots")


def writes(stack):
    return (
        ("POST", "/stacks", {"stack_name": "more", "template": NETWORK}),
        ("PUT", f"/stacks/{stack}", {"template": NETWORK}),
        ("PATCH", f"/stacks/{stack}", {}),
        ("DELETE", f"/stacks/{stack}", None),
        ("POST", f"/stacks/{stack}/actions", {"suspend": None}),
        ("POST", f"/stacks/{stack}/snapshots", {}),
        ("POST", f"/stacks/{stack}/resources/net/signal", {}),
        ("PATCH", f"/stacks/{stack}/resources/net", {"mark_unhealthy": True}),
    )


def test_another_project_reaches_nothing(openstack, frontend, heat):
    stack = heat.create(NESTED, "mine", files={CHILD: NETWORK})
    other, inner = frontend.client(openstack.other), heat.resources(stack)[0]["physical_resource_id"]
    theirs = other.create(hot({}), "mine")
    assert [each["id"] for each in other.get("/stacks", show_nested="true")["stacks"]] == [theirs[5:]]
    for path in (stack[5:], inner, *(stack + part for part in READS)):
        assert other.call("GET", f"/stacks/{path}").status == 404, path
    assert {other.call(*each).status for each in writes(stack)[1:]} == {404}
    token = {"X-Auth-Token": openstack.other.account.token}
    for method, path, body in (("GET", f"/stacks/{stack}", None), *writes(stack)):
        assert exchange(method, heat.base + path, body, token).status == 403
    assert other.call("GET", "/stacks", query={"global_tenant": "true"}).status == 403
    other.delete(theirs)
    assert heat.show(stack)["stack_status"] == "CREATE_COMPLETE"


def test_a_reader_only_reads(lab, frontend, heat):
    stack, user = heat.create(NETWORK), add_user(lab, "reader")
    try:
        reader = frontend.client(user)
        assert {reader.call("GET", f"/stacks/{stack}{part}").status for part in READS} == {200}
        assert {reader.call(*each).status for each in writes(stack)} == {403}
    finally:
        lab.delete("identity", f"/users/{user.user_id}", admin=True)


def test_a_token_must_be_valid_and_stay_so(lab, heat):
    for headers in ({}, {"X-Auth-Token": "gAAAAAnonsense"}):
        assert exchange("GET", f"{heat.base}/stacks", headers=headers).status == 401
    user = add_user(lab, "member")
    token = {"X-Auth-Token": user.account.token}
    assert exchange("GET", f"{heat.base}/stacks", headers=token).status == 200
    lab.delete("identity", f"/users/{user.user_id}", admin=True)
    eventually(lambda: exchange("GET", f"{heat.base}/stacks", headers=token).status == 401, 30)


def test_a_stolen_trust_is_useless(openstack, frontend, heat):
    heat.create(NETWORK)
    (trust,), thief = heat.trusts(), frontend.client(openstack.other).tenant
    thief.put_secret("stolen", {"trustId": trust})
    stack = thief.stack("theft", NETWORK, cloudCredentialsRef={"secretName": "stolen"})
    assert "is not this project's" in str(stack.stalled("CredentialsInvalid"))
    stack.delete().gone()
    assert heat.trusts() == [trust]


def test_a_dead_trust_is_replaced_by_the_next_request(openstack, heat):
    stack = heat.create(NETWORK)
    for request in (
        lambda: heat.update(stack, NETWORK, parameters={"label": "x"}),
        lambda: heat.delete(stack),
    ):
        (trust,) = heat.trusts()
        openstack.delete("identity", f"/OS-TRUST/trusts/{trust}")
        request()


def test_no_token_or_password_is_stored_or_logged(openstack, frontend, heat):
    body = {"stack_name": "quiet", "template": NETWORK}
    made = heat.call("POST", "/stacks", body, headers={"X-Auth-Key": "horizon-sends-this"})
    heat.wait(f"quiet/{made.body['stack']['id']}", "CREATE_COMPLETE")
    secrets = [each for each in heat.tenant.list("secrets") if each["metadata"]["name"] != "openstack"]
    stored = [
        base64.b64decode(data).decode("latin-1") for each in secrets for data in each.get("data", {}).values()
    ]
    seen = json.dumps([stored, heat.tenant.list("stacks"), frontend.api.log, frontend.operator.log])
    service = json.loads(frontend.credentials.read_text())["clouds"]["openstack"]["auth"]["password"]
    for secret in (heat.token, "horizon-sends-this", *[service] * openstack.is_real):
        assert secret not in seen


@pytest.mark.parametrize(
    "body",
    [
        {"template_url": "http://127.0.0.1:1/t.yaml"},
        {"template": hot({"child": resource("http://127.0.0.1:1/child.yaml")})},
        {
            "template": hot(
                {"v": resource("OS::Heat::Value", {"value": {"get_file": "file:///etc/hostname"}})}
            )
        },
        {"template": NETWORK, "files_container": "templates"},
    ],
)
def test_nothing_is_fetched(heat, body):
    assert heat.call("POST", "/stacks", {"stack_name": "fetch"} | body).status == 400


def test_a_template_cannot_use_a_secret_of_the_namespace(heat):
    properties = {"template": {"get_file": "inner"}, "context": {"credential_secret_id": "openstack"}}
    body = {
        "stack_name": "borrow",
        "template": hot({"there": resource("OS::Heat::Stack", properties)}),
        "files": {"inner": NETWORK},
    }
    if (reply := heat.call("POST", "/stacks", body)).status != 400:
        heat.wait(f"borrow/{reply.body['stack']['id']}", "CREATE_FAILED", 30)
    assert "first" not in [each["name"] for each in heat.cloud.owned("networks")]


@pytest.mark.parametrize(
    ("body", "status"),
    [(b" " * (2**20 + 1), 413), (b'{"template":' + b"[" * 5000, 400), (b"\xff\xfe", 400), (b"[1]", 400)],
    ids=["large", "deep", "no text", "no object"],
)
def test_a_body_is_bounded(heat, body, status):
    assert heat.call("POST", "/stacks", body).status == status


def test_a_busy_project_leaves_room_for_the_others(simulated, frontend):
    replica = frontend.replica()
    try:
        replica.start(frontend.api_flags[0], "--listen=127.0.0.1:0", "--rate=1")
        url = replica.log.rpartition("Listening on ")[2].split()[0]
        busy, other = frontend.client(simulated, url), frontend.client(simulated.other, url)
        refusal = eventually(lambda: (reply := busy.call("GET", "/stacks")).status == 429 and reply, 60)
        assert (refusal.headers["retry-after"], other.call("GET", "/stacks").status) == ("1", 200)
    finally:
        replica.kill()


def test_the_sweep_takes_only_what_nothing_needs(frontend, heat, monkeypatch):
    heat.delete(heat.create(hot({})))
    stack = heat.create(NETWORK)
    eventually(lambda: len(heat.kept("inputs", "trust")) == 2)
    needed, (stored,) = heat.kept("inputs", "trust"), heat.tenant.list("stacks")
    stray = {"name": "hearth-inputs-stray", "labels": {"hearth-operator.io/kept": "inputs"}}
    heat.tenant.create("secrets", {"metadata": stray})
    monkeypatch.setenv("KUBECONFIG", str(frontend.api.kubeconfig))

    async def sweep_in(seconds):
        async with Kube(Connection()) as kube:
            await sweep(kube, heat.tenant.namespace, 86400, time.time() + seconds)

    asyncio.run(sweep_in(0))
    assert "hearth-inputs-stray" in heat.kept("inputs")
    asyncio.run(sweep_in(3600))
    assert heat.kept("inputs", "trust") == needed and heat.kept("deleted")
    asyncio.run(sweep_in(90000))
    assert heat.kept("deleted") == []
    StackHandle(heat.tenant, stored["metadata"]["name"]).ready()
    heat.update(stack, NETWORK, parameters={"label": "still-works"})
