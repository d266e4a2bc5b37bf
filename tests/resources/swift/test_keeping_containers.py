import pytest

from hearth.cloud.wire import Api, Request
from hearth.engine.model.goals import Approval
from hearth.sandbox.openstack import FaultEffect
from tests.support.scenery import names, strikes
from tests.support.stacks import attr, hot, ref, resource

ACCOUNT_KEY = "x-account-meta-temp-url-key"


def box(**properties):
    return hot({"box": resource("OS::Swift::Container", properties)}, {"head": attr("box", "HeadContainer")})


def by_hand(cloud, method, path, headers=None):
    return cloud.handle(Request(Api.OBJECT_STORE, method, path, headers=headers or {}))


def settings(openstack, name):
    headers = openstack.call("object-store", "HEAD", f"/{name}").headers
    return {k: v for k, v in headers.items() if k.startswith("x-container-") and "hearth" not in k}


@pytest.mark.uses("swift")
async def test_a_container_keeps_its_objects_through_updates_until_it_is_told_to_purge(openstack, stack):
    def template(**properties):
        resources = {
            "box": resource("OS::Swift::Container", {"name": "caf\u00e9 #1?", **properties}),
            "bucket": resource("AWS::S3::Bucket", {"AccessControl": "PublicRead"}),
        }
        return hot(resources, {"id": ref("box"), "url": attr("box", "WebsiteURL")})

    path, meta = "caf%C3%A9%20%231%3F", {"Web_Index": "caf\u00e9.html", "Size": 1}
    await stack.apply(template(**{"X-Container-Read": ".r:*, .rlistings", "X-Container-Meta": meta}))
    url = f"{openstack.account.endpoints['object-store']}/{path}"
    assert stack.outputs == {"id": "caf\u00e9 #1?", "url": url}
    assert settings(openstack, path)["x-container-meta-web-index"] == "caf\u00e9.html".encode().decode(
        "latin-1"
    )
    assert settings(openstack, stack.id("bucket"))["x-container-read"] == ".r:*"
    assert await stack.drift() == []

    for name in ("a/b/", "..%2Fc", "d%20%25e"):
        openstack.put("object-store", f"/{path}/{name}", b"x")
    await stack.apply(template(**{"X-Container-Meta": {"Size": 2}}))
    assert settings(openstack, path) == {
        "x-container-meta-size": "2",
        "x-container-object-count": "3",
        "x-container-bytes-used": "3",
    }
    stack.start(hot({}))
    blocker = await stack.stuck()
    assert (blocker.path, blocker.reason, len(blocker.held_by)) == ("box", "InUse", 3)
    await stack.apply(template(PurgeOnDelete=True))
    assert settings(openstack, path)["x-container-object-count"] == "3"
    await stack.delete()
    assert openstack.inventory()["containers"] == []


def test_a_purge_waits_for_approval_and_then_takes_any_number_of_objects(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(box(name="full"))
        for number in range(450):
            by_hand(cloud, "PUT", f"/full/{number}")
        stack.start(hot({}))
        assert "of 450 objects" in (await stack.stuck()).message
        await stack.apply(box(name="full", PurgeOnDelete=True))
        stack.start(hot({}), approval=Approval.DATA_LOSS)
        await stack.awaited_plan()
        assert by_hand(cloud, "HEAD", "/full").headers["x-container-object-count"] == "450"
        await stack.delete()
        assert names(cloud, "containers") == []


def test_a_strangers_container_is_untouched_until_it_is_adopted_and_unmarked_when_retained(scene):
    @scene
    async def _(cloud, stack):
        by_hand(cloud, "PUT", "/theirs", {"x-container-meta-team": "db"})
        template = box(name="theirs", PurgeOnDelete=True)
        stack.start(template)
        assert (await stack.stuck()).reason == "InUse"
        assert stack.writes == []
        await stack.apply(template, adopt={"box": "theirs"})
        assert await stack.drift() == []
        by_hand(cloud, "POST", "/theirs", {"x-container-read": ".r:*"})
        assert [each.path for each in await stack.drift()] == ["box"]
        await stack.delete(retain=True)
        metadata = [name for name in by_hand(cloud, "HEAD", "/theirs").headers if "-meta-" in name]
        assert metadata == ["x-container-meta-team"]


def test_a_container_that_appears_between_the_look_and_the_create_stays_its_makers(scene):
    @scene
    async def _(cloud, stack):
        rule = cloud.faults.on(FaultEffect.HOLD_REQUEST, Api.OBJECT_STORE, "PUT")
        stack.start(box(name="raced", PurgeOnDelete=True, **{"X-Container-Read": ".r:*"}))
        await strikes(rule)
        by_hand(cloud, "PUT", "/raced")
        rule.release()
        assert (await stack.stuck()).reason == "InUse"
        await stack.delete()
        reply = by_hand(cloud, "HEAD", "/raced")
        assert (reply.status, [name for name in reply.headers if "meta" in name or "read" in name]) == (
            204,
            [],
        )


def test_a_proxys_404_does_not_pass_for_a_container_that_is_gone(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(box())
        cloud.faults.on(FaultEffect.PROXY_404, Api.OBJECT_STORE, "HEAD")
        await stack.delete()
        assert names(cloud, "containers") == []


def test_the_accounts_key_is_neither_replaced_nor_shown(scene):
    @scene
    async def _(cloud, stack):
        by_hand(cloud, "POST", "/", {ACCOUNT_KEY: "the-old-key"})
        stack.start(box(**{"X-Account-Meta": {"Temp_URL_Key": "new"}}))
        blocker = await stack.stuck()
        assert (blocker.reason, names(cloud, "containers")) == ("InUse", [])
        keys = {
            "X-Account-Meta": {"Temp-URL-Key": "the-old-key"},
            "X-Container-Meta": {"Temp-URL-Key": "the-own"},
        }
        await stack.apply(box(**keys))
        by_hand(cloud, "POST", "/", {ACCOUNT_KEY: "the-rotated-key"})
        assert "the-" not in f"{blocker} {await stack.drift()} {stack.outputs}"
        assert len(stack.report().drift) == 1
        await stack.delete()
        assert by_hand(cloud, "HEAD", "/").headers[ACCOUNT_KEY] == "the-rotated-key"


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({"name": "a/b"}, "no slash"),
        ({"X-Container-Meta": {"a": "b\r\nX-Container-Read: .r:*"}}, "line break"),
        ({"X-Account-Meta": {"a: b": "c"}}, "header's name"),
        ({"X-Container-Meta": {"Hearth_Ledger": "x"}}, "Hearth's own"),
    ],
)
def test_what_no_path_or_header_can_hold_is_refused(scene, properties, words):
    @scene
    async def _(cloud, stack):
        stack.start(box(**properties))
        assert words in (await stack.stuck()).message
        assert stack.writes == []
