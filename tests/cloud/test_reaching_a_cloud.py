import asyncio

import pytest

from hearth.cloud.errors import CredentialsInvalid, NotSent, Unavailable
from hearth.cloud.wire import Api, Request
from tests.support.cloud import clouds_yaml
from tests.support.proxy import FaultProxy


async def test_every_service_answers(openstack):
    transport = openstack.transport()
    identity = await transport.identify()
    assert (identity.project_id, identity.user_id) == (openstack.project_id, openstack.user_id)
    for request, key in (
        (Request(Api.COMPUTE, "GET", "/flavors"), "flavors"),
        (Request(Api.NETWORK, "GET", "/networks"), "networks"),
        (Request(Api.VOLUME, "GET", "/attachments", microversion="3.27"), "attachments"),
        (Request(Api.IMAGE, "GET", "/images"), "images"),
        (Request(Api.LOAD_BALANCER, "GET", "/lbaas/loadbalancers"), "loadbalancers"),
    ):
        assert key in (await transport.send(request)).body


async def test_an_image_is_patched_in_glances_own_format(openstack):
    path = f"/images/{openstack.post(Api.IMAGE, '/images', {'name': 'old'})['id']}"
    patch = [{"op": "replace", "path": "/name", "value": "new"}]
    assert (await openstack.transport().send(Request(Api.IMAGE, "PATCH", path, body=patch))).status == 200
    assert openstack.get(Api.IMAGE, path)["name"] == "new"
    openstack.delete(Api.IMAGE, path)


async def test_a_wrong_password_is_refused(openstack):
    entry = openstack.account.entry
    wrong = clouds_yaml(entry | {"auth": entry["auth"] | {"password": "wrong"}})
    with pytest.raises(CredentialsInvalid, match="was refused"):
        await openstack.transport(wrong).identify()


async def test_a_create_whose_reply_is_lost_happens_once(openstack):
    with FaultProxy(openstack) as proxy:
        fault = proxy.drop_reply("POST", "/networks$")
        request = Request(Api.NETWORK, "POST", "/networks", body={"network": {"name": "lost"}})
        with pytest.raises(Unavailable) as raised:
            await openstack.transport(proxy.clouds_yaml).send(request)
    assert not isinstance(raised.value, NotSent)
    (network,) = openstack.get(Api.NETWORK, "/networks", {"name": "lost"})["networks"]
    assert network["id"] == fault.reply.body["network"]["id"]
    openstack.delete(Api.NETWORK, f"/networks/{network['id']}")


async def test_an_application_credential_logs_in_to_its_own_project_only(lab):
    path = f"/users/{lab.user_id}/application_credentials"
    made = lab.post(Api.IDENTITY, path, {"application_credential": {"name": "ci"}})["application_credential"]
    auth = lab.account.entry["auth"]
    common = {"auth_url": auth["auth_url"], "application_credential_secret": made["secret"]}
    by_id = common | {"application_credential_id": made["id"]}
    by_name = common | {"application_credential_name": "ci", "username": auth["username"]}
    for given in (by_id, by_name):
        assert (await lab.transport(clouds_yaml({"auth": given})).identify()).project_id == lab.project_id
    with pytest.raises(CredentialsInvalid, match="belongs to project"):
        await lab.transport(clouds_yaml({"auth": by_id | {"project_name": "demo"}})).identify()
    lab.delete(Api.IDENTITY, f"{path}/{made['id']}")
    with pytest.raises(CredentialsInvalid, match=made["id"]):
        await lab.transport(clouds_yaml({"auth": by_id})).identify()


async def test_a_service_that_was_down_at_first_use_is_found_later(lab):
    transport, request = lab.transport(), Request(Api.IMAGE, "GET", "/images")
    with lab.outage("glance-api"), pytest.raises(NotSent, match="Glance"):
        await transport.send(request)
    assert {reply.status for reply in await asyncio.gather(*map(transport.send, [request] * 4))} == {200}
