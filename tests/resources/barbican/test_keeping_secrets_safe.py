"""Barbican deletes whatever it is asked to, and takes no marker in a secret's create call."""

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval
from hearth.resources.core.outcomes import Reason
from hearth.sandbox.openstack import FaultEffect
from tests.simulation.site import call, rows
from tests.support.scenery import neighbour, strikes
from tests.support.stacks import attr, hot, ref, resource

VAULT = Api.KEY_MANAGER
PAYLOAD = "correct horse"
PAIR = {"type": "asymmetric", "algorithm": "rsa", "bit_length": 2048, "pass_phrase": "open sesame"}
ORDER = hot({"pair": resource("OS::Barbican::Order", PAIR)})


def secret(outputs=None, **properties):
    return hot(
        {"secret": resource("OS::Barbican::Secret", {"name": "db", "payload": PAYLOAD} | properties)}, outputs
    )


def secrets(cloud):
    return {key: row for (table, key), row in rows(cloud).items() if table == "secrets"}


def store(cloud, payload):
    fields = {"name": "db", "payload": payload, "payload_content_type": "text/plain"}
    return call(cloud, VAULT, "POST", "/secrets", fields)["secret_ref"].rpartition("/")[2]


def test_a_lost_reply_takes_no_namesake_for_the_new_secret(scene):
    @scene
    async def _(cloud, stack):
        earlier = store(cloud, PAYLOAD)
        lost = cloud.faults.on(FaultEffect.LAND_LATE, VAULT, "POST", seconds=15)
        stack.start(secret())
        await strikes(lost)
        meanwhile = store(cloud, "another")
        await stack.done()
        assert marker_of(secrets(cloud)[stack.id("secret")])
        await stack.delete()
        assert secrets(cloud).keys() == {earlier, meanwhile}
        assert not [each for each in cloud.requests if each.path == f"/secrets/{earlier}/payload"]


def test_a_secret_whose_marker_is_refused_is_still_deleted(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.forbid(VAULT, "PUT", "*")
        stack.start(secret())
        assert (await stack.stuck()).reason is Reason.FORBIDDEN
        await stack.delete()
        assert not secrets(cloud)


def test_a_secret_that_has_lost_its_marker_is_not_deleted(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(secret())
        call(cloud, VAULT, "PUT", f"/secrets/{stack.id('secret')}/metadata", {"metadata": {}})
        stack.start_delete()
        assert (await stack.stuck()).reason is Reason.OWNERSHIP_UNCONFIRMED
        assert len(secrets(cloud)) == 1


def test_a_new_payload_waits_for_approval_and_shows_nowhere(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(secret({"text": attr("secret", "decrypted_payload"), "url": ref("secret")}))
        outputs = stack.report().outputs
        assert (outputs["text"].value, outputs["text"].secret, outputs["url"].secret) == (
            PAYLOAD,
            True,
            False,
        )
        assert outputs["url"].value.endswith(f"/v1/secrets/{stack.id('secret')}")

        stack.start(secret(payload="battery staple"), approval=Approval.DATA_LOSS)
        plan = await stack.awaited_plan()
        assert [(change.path, change.loses_data) for change in plan.changes] == [("secret", True)]
        shown = str([plan, stack.events])
        assert PAYLOAD not in shown and "battery staple" not in shown and len(secrets(cloud)) == 1


def test_a_strangers_container_and_a_consumer_stop_the_delete(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(secret({"url": ref("secret")}))
        held = {"type": "generic", "secret_refs": [{"name": "a", "secret_ref": stack.outputs["url"]}]}
        theirs = call(cloud, VAULT, "POST", "/containers", held)["container_ref"].rpartition("/")[2]
        user, path = (
            {"service": "image", "resource_type": "image", "resource_id": "x"},
            f"/secrets/{stack.id('secret')}",
        )
        call(cloud, VAULT, "POST", f"{path}/consumers", user)
        stack.start_delete()
        assert [(each.type, each.id) for each in (await stack.stuck()).held_by] == [
            ("secret container", theirs),
            ("image", "x"),
        ]
        call(cloud, VAULT, "DELETE", f"/containers/{theirs}")
        call(cloud, VAULT, "DELETE", f"{path}/consumers", user)
        await stack.done()
        assert not secrets(cloud)


def test_a_secret_that_was_deleted_by_hand_is_made_again_for_a_new_container(scene):
    @scene
    async def _(cloud, stack):
        first = {"secret": resource("OS::Barbican::Secret", {"payload": PAYLOAD})}
        await stack.apply(hot(first))
        call(cloud, VAULT, "DELETE", f"/secrets/{stack.id('secret')}")
        held = {"certificate_ref": ref("secret")}
        stack.start(hot(first | {"tls": resource("OS::Barbican::CertificateContainer", held)}))
        stack.amend(approve=(await stack.awaited_plan()).id)
        await stack.done()
        assert list(secrets(cloud)) == [stack.id("secret")]


def test_a_container_is_made_once_for_a_secret_that_was_given_up(scene):
    def container(reference):
        return resource("OS::Barbican::GenericContainer", {"secrets": [{"name": "a", "ref": reference}]})

    @scene
    async def _(cloud, stack):
        kept = resource("OS::Barbican::Secret", {"payload": PAYLOAD}, deletion_policy="Retain")
        await stack.apply(hot({"secret": kept, "box": container(ref("secret"))}))
        call(cloud, VAULT, "PUT", f"/secrets/{stack.id('secret')}/metadata", {"metadata": {"a": "b"}})
        stack.calls.clear()
        await stack.apply(hot({"box": container(stack.id("secret"))}))
        assert [each.path for each in stack.writes] == ["/containers"]


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_orders_keys_go_with_it(scene, by_hand):
    @scene
    async def _(cloud, stack):
        before = cloud.inventory()
        await stack.apply(ORDER)
        assert len(secrets(cloud)) == 3
        if by_hand:
            call(cloud, VAULT, "DELETE", f"/orders/{stack.id('pair')}")
        cloud.faults.on(FaultEffect.DROP_REPLY, VAULT, "DELETE", times=3)
        await stack.delete()
        assert cloud.inventory() == before


def test_an_order_changes_hands_though_its_first_marker_stays(scene):
    @scene
    async def _(cloud, stack):
        before, heir = cloud.inventory(), neighbour(stack)
        await stack.apply(ORDER)
        heir.start(ORDER, adopt={"pair": stack.id("pair")})
        assert (await heir.stuck()).reason is Reason.OWNERSHIP_UNCONFIRMED
        await stack.delete(retain=True)
        await heir.done()
        assert len(secrets(cloud)) == 3
        await heir.delete()
        assert cloud.inventory() == before


@pytest.mark.parametrize(
    ("template", "said"),
    [
        (secret(payload=None, payload_content_type="text/plain"), "needs a payload"),
        (secret(payload_content_type="application/octet-stream"), "payload_content_encoding goes with"),
        (
            secret(
                payload="a",
                payload_content_type="application/octet-stream",
                payload_content_encoding="base64",
            ),
            "not in Base64",
        ),
        (hot({"order": resource("OS::Barbican::Order", {"type": "certificate"})}), "no longer issues"),
        (hot({"order": resource("OS::Barbican::Order", PAIR | {"type": "key"})}), "takes a pass_phrase"),
    ],
)
def test_what_barbican_would_refuse_is_refused_first(scene, template, said):
    @scene
    async def _(cloud, stack):
        stack.start(template)
        assert said in (await stack.stuck()).message and not stack.writes
