"""Each way to log in and each form of clouds.yaml, on the labs."""

import pytest

from hearth.cloud.errors import CredentialsInvalid, NotSent
from hearth.cloud.http import HttpTransport
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.lockout import Lockout
from hearth.cloud.login.proxy import Proxy
from hearth.cloud.wire import Api, Request
from tests.support.account import Account
from tests.support.cloud import clouds_yaml
from tests.support.tunnels import TunnelProxy

LISTS = [
    Request(Api.COMPUTE, "GET", "/flavors"),
    Request(Api.NETWORK, "GET", "/networks"),
    Request(Api.VOLUME, "GET", "/volumes"),
    Request(Api.IMAGE, "GET", "/images"),
    Request(Api.IDENTITY, "GET", "/auth/projects"),
]


def changed(cloud, auth=(), **settings):
    entry = cloud.account.entry
    return clouds_yaml(entry | {"auth": entry["auth"] | dict(auth)} | settings)


async def works(cloud, transport):
    assert (await transport.identify()).project_id == cloud.project_id
    assert [(await transport.send(request)).status for request in LISTS] == [200] * len(LISTS)


async def test_every_form_of_the_file_leads_to_the_project(lab):
    entry, endpoints = lab.account.entry, lab.account.endpoints
    overrides = {
        f"{api}_endpoint_override": endpoints[api] for api in ("compute", "network", "block-storage")
    }
    region = {"name": entry["region_name"], "values": {"auth": {"auth_url": entry["auth"]["auth_url"]}}}
    for text in (
        changed(lab, profile="elastx"),
        changed(lab, profile="vexxhost", api_timeout=30, connect_retries=3, status_code_retries=3),
        changed(lab, identity_interface="public", volume_interface="public", compute_service_name="nova"),
        changed(lab, **overrides),
        changed(lab, {"auth_url": None}, regions=[region]),
        changed(lab, {"password": None, "token": lab.account.token}, auth_type="token"),
    ):
        await works(lab, lab.transport(text))


async def test_a_token_that_has_ended_is_refused_unquoted(lab):
    token = Account(lab.account.entry).token
    ended = token[:-8] + "AAAAAAAA"
    with pytest.raises(CredentialsInvalid, match=r"the token's user .* was refused") as raised:
        await lab.transport(changed(lab, {"password": None, "token": ended}, auth_type="v3token")).identify()
    assert ended not in str(raised.value)


async def test_a_trustee_works_in_the_trustors_project(lab):
    trust = {"trustor_user_id": lab.user_id, "trustee_user_id": lab.other.user_id, "impersonation": False}
    trust |= {"project_id": lab.project_id, "roles": [{"name": "member"}]}
    trust_id = lab.post(Api.IDENTITY, "/OS-TRUST/trusts", {"trust": trust})["trust"]["id"]
    transport = lab.transport(changed(lab.other, {"trust_id": trust_id, "project_name": None}))
    assert (await transport.identify()).project_id == lab.project_id
    assert (await transport.send(LISTS[0])).status == 200
    with pytest.raises(CredentialsInvalid, match="The trust belongs to project"):
        await lab.transport(changed(lab.other, {"trust_id": trust_id})).identify()


@pytest.fixture
def require(lab):
    """Sets the multi-factor rules of the second project's user."""

    def require(*rules):
        options = {"multi_factor_auth_enabled": bool(rules), "multi_factor_auth_rules": rules}
        lab.patch(Api.IDENTITY, f"/users/{lab.other.user_id}", {"user": {"options": options}}, admin=True)

    yield require
    require()


async def test_a_user_who_needs_a_second_factor_is_told_what_works(lab, require):
    user, body = lab.other, {"application_credential": {"name": "ci"}}
    made = user.post(Api.IDENTITY, f"/users/{user.user_id}/application_credentials", body)
    auth = {f"application_credential_{key}": made["application_credential"][key] for key in ("id", "secret")}
    with_credential = changed(user, auth, auth_type="v3applicationcredential")
    require(["password", "totp"])
    with pytest.raises(CredentialsInvalid, match=r"second factor.*application credential"):
        await user.transport().identify()
    with pytest.raises(CredentialsInvalid, match="rules must allow application_credential"):
        await user.transport(with_credential).identify()
    require(["password", "totp"], ["application_credential"])
    await works(user, user.transport(with_credential))


async def test_tls_needs_the_authority_or_the_check_turned_off_with_or_without_a_proxy(strict_lab):
    with TunnelProxy() as proxy:
        for guard in (Guard(), Guard(proxy=Proxy.parse(proxy.url))):
            for verify, cacert in ((True, strict_lab.cacert), (False, None), (True, None)):
                text = changed(strict_lab, verify=verify, cacert=None).encode()
                transport = HttpTransport(Credentials.parse(text, strict_lab.cloud_name, cacert), guard)
                if verify and not cacert:
                    with pytest.raises(NotSent, match="not trusted"):
                        await transport.identify()
                else:
                    await works(strict_lab, transport)
                await transport.close()
    assert proxy.asked


async def test_a_stale_password_does_not_lock_the_account(strict_lab):
    user, now = strict_lab.other, 0
    stale = user.transport(changed(user, {"password": "stale"}), lockout=Lockout(lambda: now))
    for _ in range(60):
        with pytest.raises(CredentialsInvalid, match="was refused"):
            await stale.identify()
        now += 60
    await works(user, user.transport())


async def test_a_wrong_project_is_not_taken_for_a_wrong_password(strict_lab):
    user, now = strict_lab.other, 0
    text = changed(user, {"project_name": "admin"})
    astray = user.transport(text, lockout=Lockout(lambda: now), clock=lambda: now)
    for words in ("was refused", *["The password is right"] * 3):
        with pytest.raises(CredentialsInvalid, match=words):
            await astray.identify()
        now += 60
    await works(user, user.transport())
