import asyncio

import pytest

from hearth.cloud.errors import CredentialsInvalid, NotSent
from hearth.cloud.login.lockout import Lockout, Refusals

LOGIN = "POST /v3/auth/tokens"
REFUSED = (401, {"error": {"message": "No.", "code": 401}})
HOUR = 3600


@pytest.fixture
def lockout(cloud):
    return Lockout(lambda: cloud.now)


async def tries(cloud, transports, times):
    """The times at which Keystone heard of a login, while every transport was refused."""
    heard = []
    for cloud.now in times:
        before = cloud.logins
        outcomes = await asyncio.gather(*(each.identify() for each in transports), return_exceptions=True)
        assert all(isinstance(outcome, CredentialsInvalid) for outcome in outcomes)
        heard += [cloud.now] * (cloud.logins - before)
    return heard


async def test_a_refused_password_is_sent_twice_and_then_hours_later(cloud, lockout):
    cloud.routes[LOGIN] = REFUSED
    transports = [cloud.transport(auth={"project_name": name}, lockout=lockout) for name in "abc"]
    times = [*range(100), *range(HOUR, 13 * HOUR + 1, HOUR)]
    assert await tries(cloud, transports, times) == [0, 5, 7 * HOUR, 13 * HOUR]
    with pytest.raises(CredentialsInvalid, match=r"user user was refused: No\..*`hearth retry`"):
        await transports[0].identify()
    cloud.routes[LOGIN], cloud.now = cloud.token, 19 * HOUR
    assert all([await transport.identify() for transport in transports])


async def test_retries_that_come_together_share_one_try(cloud, lockout):
    cloud.routes[LOGIN] = REFUSED
    transports = [cloud.transport(auth={"project_name": name}, lockout=lockout) for name in "abc"]
    await tries(cloud, transports, [0, 10])
    for transport in transports:
        transport.retry_login()
    assert await tries(cloud, transports, [20, 30, 40]) == [20]


async def test_an_outage_is_no_refusal(cloud, lockout):
    cloud.routes[LOGIN], transport = (503, "down"), cloud.transport(lockout=lockout)
    for _ in range(3):
        with pytest.raises(NotSent):
            await transport.identify()
    cloud.routes[LOGIN] = cloud.token
    assert await transport.identify()


async def test_a_wrong_project_is_told_apart_and_holds_up_no_other(cloud, lockout):
    members = {"project"}

    def keystone(handler):
        project = handler.body["auth"].get("scope", {}).get("project", {}).get("name")
        return cloud.token(handler) if project in (None, *members) else REFUSED

    cloud.routes[LOGIN] = keystone
    astray = cloud.transport(auth={"project_name": "theirs"}, lockout=lockout)
    await tries(cloud, [astray], [0, 10, 20])
    with pytest.raises(CredentialsInvalid, match=r"in project theirs was refused.*The password is right"):
        await astray.identify()
    assert await cloud.transport(lockout=lockout).identify()
    members.add("theirs")
    cloud.now = 100
    assert await astray.identify()


async def test_what_another_process_met_counts_unless_it_is_older_news(cloud, lockout):
    cloud.now, transport = 100, cloud.transport(lockout=lockout)
    lockout.recall(Refusals(2, 50, "Refused."))
    assert await tries(cloud, [transport], [100, 200]) == []
    transport.retry_login()
    await transport.identify()
    lockout.recall(Refusals(2, 50, "Refused."))
    assert await cloud.transport(lockout=lockout).identify()
