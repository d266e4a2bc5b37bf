import asyncio

import pytest

from hearth.cloud.errors import CredentialsInvalid, NotSent, Throttled
from hearth.cloud.login.guard import Guard
from hearth.cloud.wire import Api, Identity, Request

LIST = Request(Api.COMPUTE, "GET", "/servers")
LOGIN = "POST /v3/auth/tokens"
REFUSED = (401, {"error": {"message": "No.", "code": 401}})
FEDERATION = "POST /v3/OS-FEDERATION/identity_providers/our%2Fsso/protocols/openid/auth"
RECEIPT = {
    "receipt": {"methods": ["password"], "expires_at": "2001-01-01T00:05:00Z"},
    "required_auth_methods": [["password", "totp"]],
}


def tokens_used(cloud, route="GET /v2.1/servers"):
    return [seen.headers["X-Auth-Token"] for seen in cloud.server.requests(route)]


async def test_many_callers_share_one_login(cloud):
    transport = cloud.transport()
    await asyncio.gather(*(transport.send(LIST) for _ in range(30)))
    assert await transport.identify() == Identity(cloud.url, "One", "p1", "u1")
    assert cloud.logins == 1


async def test_a_cancelled_caller_does_not_cancel_the_others_login(cloud):
    transport = cloud.transport()
    first, second = (asyncio.create_task(transport.identify()) for _ in range(2))
    await asyncio.sleep(0)
    first.cancel()
    assert (await second).project_id == "p1"


async def test_a_token_is_renewed_before_its_end_whatever_the_clouds_date(cloud):
    transport = cloud.transport()
    for cloud.now in (0, 2900, 3100):
        await transport.send(LIST)
    assert tokens_used(cloud) == ["token-1", "token-1", "token-2"]


async def test_a_token_serves_to_its_end_while_keystone_is_away(cloud):
    transport = cloud.transport()
    await transport.identify()
    cloud.routes[LOGIN] = (503, "down")
    cloud.now = 3500
    assert (await transport.send(LIST)).status == 200
    cloud.now = 3601
    with pytest.raises(NotSent) as raised:
        await transport.send(LIST)
    assert raised.value.api is Api.IDENTITY


async def test_a_request_is_sent_again_after_a_401(cloud):
    cloud.routes["POST /v2.1/servers"] = lambda h: (
        REFUSED if h.headers["X-Auth-Token"] == "token-1" else (202, {})
    )
    reply = await cloud.transport().send(Request(Api.COMPUTE, "POST", "/servers", body={}))
    assert reply.status == 202
    assert tokens_used(cloud, "POST /v2.1/servers") == ["token-1", "token-2"]


async def test_a_service_that_refuses_every_token_causes_no_flood_of_logins(cloud):
    cloud.routes["GET /v2.1/servers"] = REFUSED
    transport = cloud.transport()
    for _ in range(10):
        assert (await transport.send(LIST)).status == 401
    assert cloud.logins == 2


async def test_a_refused_application_credential_is_tried_ever_less_often_and_recovers(cloud):
    cloud.routes[LOGIN] = REFUSED
    credential = {"application_credential_id": "a1", "application_credential_secret": "s3cret"}
    transport = cloud.transport(auth=credential | {"password": None})
    tried_at = []
    for cloud.now in range(200):
        before = cloud.logins
        with pytest.raises(CredentialsInvalid, match="application credential a1"):
            await transport.send(LIST)
        tried_at += [cloud.now] * (cloud.logins - before)
    assert tried_at == [0, 2, 6, 14, 30, 62, 122, 182]
    cloud.routes[LOGIN], cloud.now = cloud.token, 242
    assert (await transport.send(LIST)).status == 200


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        ((200, "<html>Welcome</html>"), NotSent, "check auth_url"),
        ((201, {"token": []}, {"X-Subject-Token": "t"}), NotSent, "check auth_url"),
        ((404, "<html>Not Found</html>"), NotSent, "logging in at"),
        (None, NotSent, "broke"),
        ((429, "", {"Retry-After": "7"}), Throttled, "429"),
        ((400, {"error": {"message": "Invalid: {'password': 's3cret'}"}}), CredentialsInvalid, "Invalid"),
        ((307, "", {"Location": "http://127.0.0.2:1/"}), NotSent, "not followed"),
    ],
)
async def test_a_failed_login_is_explained_without_the_password(cloud, answer, error, words):
    cloud.routes[LOGIN] = answer
    with pytest.raises(error, match=words) as raised:
        await cloud.transport().identify()
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    "answer",
    [
        (401, RECEIPT, {"Openstack-Auth-Receipt": "r"}),
        (401, {"error": {"message": "Insufficient auth methods received for u1. Provided: ['password']."}}),
    ],
)
async def test_a_missing_second_factor_is_named(cloud, answer):
    cloud.routes[LOGIN] = answer
    with pytest.raises(CredentialsInvalid, match=r"second factor.*application credential"):
        await cloud.transport().identify()


@pytest.fixture
def provider(cloud, new_cloud):
    """An OpenID Connect provider that the cloud trusts. `auth` leads to it."""
    provider = new_cloud()
    provider.routes["GET /known"] = (200, {"token_endpoint": f"{provider.url}/token"})
    provider.routes["POST /token"] = (200, {"access_token": "bearer-1"})
    cloud.routes[FEDERATION] = cloud.token
    provider.auth = {"identity_provider": "our/sso", "protocol": "openid", "client_id": "hearth"}
    provider.auth["discovery_endpoint"] = f"{provider.url}/known"
    return provider


@pytest.mark.parametrize(
    ("auth_type", "more", "grants"),
    [
        ("v3oidcpassword", {}, ["password"]),
        ("v3oidcclientcredentials", {"client_secret": "s3cret"}, ["client_credentials"]),
        ("v3oidcaccesstoken", {"access_token": "bearer-1\n"}, []),
    ],
)
async def test_openid_connect_logs_in_without_a_person(cloud, provider, auth_type, more, grants):
    transport = cloud.transport(entry={"auth_type": auth_type}, auth=provider.auth | more)
    assert (await transport.send(LIST)).status == 200
    assert [seen.body["grant_type"] for seen in provider.server.requests("POST /token")] == grants
    assert cloud.server.requests(FEDERATION)[0].headers["Authorization"] == "Bearer bearer-1"
    assert cloud.server.requests(LOGIN)[0].body["auth"]["scope"]["project"]["name"] == "project"


async def test_an_identity_providers_refusal_is_told_as_its_own_and_not_repeated(cloud, provider):
    provider.routes["POST /token"] = (400, {"error": "invalid_grant", "error_description": "Not s3cret"})
    transport = cloud.transport(entry={"auth_type": "v3oidcpassword"}, auth=provider.auth)
    for _ in range(3):
        with pytest.raises(
            CredentialsInvalid, match=f"refused at {provider.url}/token.*invalid_grant"
        ) as raised:
            await transport.identify()
    assert "s3cret" not in str(raised.value)
    assert len(provider.server.requests("POST /token")) == 1


async def test_an_identity_provider_cannot_lead_past_the_guard(cloud, provider, new_cloud):
    denied = new_cloud("127.0.0.2")
    provider.routes["GET /known"] = (200, {"token_endpoint": f"{denied.url}/token"})
    transport = cloud.transport(
        Guard(deny=["127.0.0.2"]), entry={"auth_type": "v3oidcpassword"}, auth=provider.auth
    )
    with pytest.raises(NotSent, match="--deny-endpoint"):
        await transport.identify()
    assert not denied.server.seen


async def test_requests_never_move_to_a_new_project_of_the_same_name(cloud):
    transport = cloud.transport()
    await transport.identify()
    cloud.project_id, cloud.now = "p2", 4000
    with pytest.raises(CredentialsInvalid, match="p2"):
        await transport.send(LIST)
    assert not tokens_used(cloud)
