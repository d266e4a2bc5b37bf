"""The guard as a pure function, and in the transport against this file's own loopback servers."""

import pytest
import trustme

from hearth.cloud.errors import NotSent
from hearth.cloud.login.guard import Guard
from hearth.cloud.wire import Api, Request

LIST = Request(Api.COMPUTE, "GET", "/servers")


@pytest.mark.parametrize(
    "address",
    ["169.254.0.1", "fe80::1%eth0", "::ffff:169.254.0.1", "64:ff9b::a9fe:1", "0.0.0.0", "::", "224.0.0.1"],
)
def test_no_rule_allows_a_link_local_address(address):
    assert Guard(allow=["0.0.0.0/0", "::/0", "cloud.example"]).refusal("cloud.example", address)


@pytest.mark.parametrize(
    ("allow", "deny", "host", "address", "passes"),
    [
        ([], [], "localhost", "127.0.0.1", True),
        ([], ["127.0.0.0/8"], "cloud.example", "127.0.0.9", False),
        ([], ["127.0.0.0/8"], "cloud.example", "::ffff:127.0.0.9", False),
        ([], ["::ffff:127.0.0.0/104"], "cloud.example", "127.0.0.9", False),
        ([], ["[::1]"], "cloud.example", "::1", False),
        ([], ["Cloud.Example"], "CLOUD.example.", "192.0.2.1", False),
        (["*.cloud.example"], [], "nova.cloud.example", "192.0.2.1", True),
        (["*.cloud.example"], [], "notcloud.example", "192.0.2.1", False),
        (["cloud.example"], [], "nova.cloud.example", "192.0.2.1", False),
        (["192.0.2.0/24"], [], "cloud.example", "192.0.2.1", True),
        (["192.0.2.0/24"], [], "cloud.example", "2001:db8::1", False),
        (["cloud.example"], ["192.0.2.1"], "cloud.example", "192.0.2.1", False),
    ],
)
def test_deny_wins_and_then_allow_must_match(allow, deny, host, address, passes):
    assert (Guard(allow, deny).refusal(host, address) is None) == passes


@pytest.mark.parametrize(
    "rule", ["", "https://cloud.example", "cloud.example:5000", "10.0.0.0/33", "10.0.0", "*"]
)
def test_a_rule_that_could_never_match_is_refused(rule):
    with pytest.raises(ValueError, match="not a host"):
        Guard(deny=[rule])


async def test_a_name_is_judged_by_the_address_behind_it(cloud):
    cloud.url = cloud.url.replace("127.0.0.1", "localhost")
    with pytest.raises(NotSent, match="--deny-endpoint"):
        await cloud.transport(Guard(deny=["127.0.0.0/8", "::1"])).identify()
    assert not cloud.server.seen


@pytest.mark.parametrize("version", ["/v2.1", ""])
async def test_a_catalog_cannot_lead_past_the_guard(cloud, new_cloud, version):
    denied = new_cloud("127.0.0.2")
    cloud.catalog = [("compute", "One", denied.url + version)]
    with pytest.raises(NotSent, match="--deny-endpoint"):
        await cloud.transport(Guard(deny=["127.0.0.2"])).send(LIST)
    assert not denied.server.seen


async def test_an_override_cannot_lead_past_the_guard(cloud, new_cloud):
    denied = new_cloud("127.0.0.2")
    entry = {"compute_endpoint_override": denied.url}
    with pytest.raises(NotSent, match="--deny-endpoint"):
        await cloud.transport(Guard(deny=["127.0.0.2"]), entry=entry).send(LIST)
    assert not denied.server.seen


async def test_a_redirect_is_followed_only_on_the_same_host(cloud, new_cloud):
    transport, near, far = cloud.transport(), new_cloud(), new_cloud("127.0.0.2")
    for target, status in ((near, 200), (far, 302), (cloud, 302)):
        cloud.routes["GET /v2.1/servers"] = (302, "", {"Location": f"{target.url}/v2.1/servers"})
        assert (await transport.send(LIST)).status == status
    assert not far.server.seen


async def test_the_operators_environment_is_not_borrowed(cloud, new_cloud, monkeypatch, tmp_path):
    proxy = new_cloud()
    (tmp_path / "netrc").write_text("default login operator password private\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    for name in ("http_proxy", "HTTP_PROXY", "OS_AUTH_URL", "OS_NETWORK_ENDPOINT_OVERRIDE"):
        monkeypatch.setenv(name, proxy.url)
    cloud.catalog = [("network", "One", cloud.url)]
    await cloud.transport().send(Request(Api.NETWORK, "GET", "/ports"))
    assert not proxy.server.seen
    assert [seen.headers["Authorization"] for seen in cloud.server.seen] == [None, None]


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def tls_cloud(new_cloud, authority, tmp_path):
    (tmp_path / "server.pem").write_bytes(
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
    )
    return lambda address="127.0.0.1", clients=None: new_cloud(address, tmp_path / "server.pem", clients)


async def test_a_private_authority_is_trusted_only_by_the_credentials_that_bring_it(tls_cloud, authority):
    cloud = tls_cloud()
    bundle = (
        "# Autorité\r\n".encode()
        + trustme.CA().cert_pem.bytes()
        + authority.cert_pem.bytes().replace(b"\n", b"\r\n")
    )
    assert (await cloud.transport(cacert=bundle).send(LIST)).status == 200
    for cacert in (None, trustme.CA().cert_pem.bytes()):
        with pytest.raises(NotSent, match=r"not trusted.*cacert"):
            await cloud.transport(cacert=cacert).identify()


async def test_a_certificate_for_another_host_is_refused(tls_cloud, authority):
    with pytest.raises(NotSent, match="mismatch"):
        await tls_cloud("127.0.0.2").transport(cacert=authority.cert_pem.bytes()).identify()


@pytest.mark.parametrize("entry", [{"verify": False}, {"insecure": "yes", "cacert": "/etc/ca.pem"}])
async def test_the_check_is_off_only_for_the_credentials_that_turn_it_off(tls_cloud, entry):
    cloud = tls_cloud()
    assert (await cloud.transport(entry=entry).send(LIST)).status == 200
    with pytest.raises(NotSent, match="not trusted"):
        await cloud.transport().identify()


async def test_a_client_certificate_is_shown_only_by_the_credentials_that_bring_it(tls_cloud, authority):
    cloud, cacert = tls_cloud(clients=authority), authority.cert_pem.bytes()
    issued = authority.issue_cert("alice.example")
    files = {"certificate": issued.cert_chain_pems[0].bytes(), "key": issued.private_key_pem.bytes()}
    entry = {"cert": "/home/alice/cert.pem", "key": "/home/alice/key.pem"}
    assert (await cloud.transport(cacert=cacert, entry=entry, files=files).send(LIST)).status == 200
    with pytest.raises(NotSent):
        await cloud.transport(cacert=cacert).identify()
    assert cloud.logins == 1


async def test_a_redirect_never_leaves_tls(tls_cloud, authority, cloud):
    secure = tls_cloud()
    secure.routes["GET /v2.1/servers"] = (302, "", {"Location": f"{cloud.url}/v2.1/servers"})
    assert (await secure.transport(cacert=authority.cert_pem.bytes()).send(LIST)).status == 302
    assert not cloud.server.seen
