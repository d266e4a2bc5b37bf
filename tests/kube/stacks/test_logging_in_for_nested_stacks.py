"""Where a template's context may lead the operator, and with whose password."""

import base64
import json

import pytest
import trustme

from hearth.cloud.errors import CredentialsInvalid, NotSent
from hearth.cloud.login.guard import Guard
from hearth.cloud.traffic import Channels, Way
from hearth.cloud.wire import Api
from hearth.kube.stacks.clouds import Clouds
from tests.cloud.conftest import cloud, new_cloud  # noqa: F401


def auth_at(url):
    return {"auth_url": url, "username": "user", "password": "s3cret", "project_name": "project"}


def abroad(url, **auth):
    login = json.dumps({"auth_type": "v3password", "auth": auth_at(url) | auth})
    return {"region": "One", "secret": "id", "login": login}


@pytest.fixture
def home(cloud):  # noqa: F811
    cloud.catalog = [("compute", region, f"{cloud.url}/{region}/v2.1") for region in ("One", "Two")]
    return cloud


async def reach(home, way, entry=(), guard=None, **options):
    text = json.dumps({"clouds": {"c": {"auth": auth_at(home.url), "region_name": "One", **dict(entry)}}})
    secret = {
        "metadata": {"uid": "u", "name": "s", "namespace": "n"},
        "data": {"clouds.yaml": base64.b64encode(text.encode()).decode()},
    }
    access = Clouds(guard or Guard(), Channels(), **options).access(secret, "c")
    return await (await access.connect()).reach(Way(**way))


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        ({}, "/Two"),
        ({"compute_region_name": "One"}, "/Two"),
        ({"compute_endpoint_override": "URL/proxy"}, "/Two"),
        ({"compute_endpoint_override": "URL/by-{region_name}", "regions": ["One", "Two"]}, "/by-Two"),
        ({"regions": ["One", {"name": "Two", "values": {"compute_endpoint_override": "URL/own"}}]}, "/own"),
    ],
)
async def test_what_clouds_yaml_says_of_its_own_region_does_not_lead_back_there(home, entry, path):
    there = await reach(home, {"region": "Two"}, json.loads(json.dumps(entry).replace("URL", home.url)))
    assert (there.identity.region, await there.transport.locate(Api.COMPUTE)) == ("Two", home.url + path)


async def test_a_templates_region_never_becomes_part_of_keystones_address(home):
    home.routes["POST /One/v3/auth/tokens"] = home.routes["POST /chosen/v3/auth/tokens"] = home.token
    with pytest.raises(CredentialsInvalid, match=r"no region chosen\. It has: One, Two"):
        await reach(home, {"region": "chosen"}, {"auth": auth_at(home.url + "/{region_name}")})
    assert not home.server.requests("POST /chosen/v3/auth/tokens")


async def test_the_operators_rules_on_addresses_hold_for_another_cloud(home, new_cloud):  # noqa: F811
    other = new_cloud()
    way = abroad(other.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(NotSent, match="deny"):
        await reach(home, way, guard=Guard(deny=["localhost"]))
    assert other.logins == 0
    assert (await reach(home, way)).identity.cloud.startswith("http://localhost")


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
async def test_another_clouds_certificate_is_checked_as_the_context_says(home, new_cloud, tmp_path):  # noqa: F811
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    way = abroad(new_cloud("127.0.0.1", pem).url)
    with pytest.raises(NotSent, match=r"not trusted.*context\.ca_cert"):
        await reach(home, way)
    for trust in ({"ca_cert": authority.cert_pem.bytes().decode()}, {"insecure": True}):
        assert (await reach(home, way | trust)).identity.cloud.startswith("https://")


async def test_an_operator_that_forbids_unchecked_clouds_does_so_for_a_context(home):
    for way in ({"region": "Two", "insecure": True}, abroad(home.url, verify=False)):
        with pytest.raises(CredentialsInvalid, match="--forbid-insecure-tls"):
            await reach(home, way, forbid_insecure=True)


@pytest.mark.parametrize(
    ("way", "complaint"),
    [
        ({"secret": "id", "login": "s3cret"}, "must hold a JSON object with auth_type and auth"),
        (
            {"secret": "id", "login": '{"auth_type": "v3password", "auth": {}}'},
            "the credential secret has no",
        ),
        ({"secret": "id", "login": '{"auth_type": "none", "auth": {}}'}, "auth_type none is refused"),
        ({"region": "Two", "ca_cert": "/etc/ca.pem"}, "context.ca_cert is not a sequence of PEM"),
    ],
)
async def test_a_wrong_context_is_named(home, way, complaint):
    with pytest.raises(CredentialsInvalid, match=complaint) as refusal:
        await reach(home, way)
    assert "s3cret" not in str(refusal.value)


async def test_another_cloud_is_used_in_the_same_region_or_else_in_its_only_one(home, new_cloud):  # noqa: F811
    unnamed = {"region": "Two", "is_named": False}
    assert (await reach(home, abroad(home.url) | unnamed)).identity.region == "Two"
    assert (await reach(home, abroad(new_cloud().url) | unnamed)).identity.region == "One"
    with pytest.raises(CredentialsInvalid, match="context needs a region_name: One, Two"):
        await reach(home, abroad(home.url) | unnamed | {"region": "Three"})
