import socket

import pytest
import trustme

from hearth.cloud.errors import NotSent
from hearth.cloud.login.cluster import Cluster
from hearth.cloud.login.guard import Closure, Guard
from hearth.cloud.login.proxy import Proxy
from hearth.cloud.wire import Api, Request
from tests.support.tunnels import TunnelProxy

LIST = Request(Api.COMPUTE, "GET", "/servers")


@pytest.fixture
def proxy():
    with TunnelProxy() as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    """It knows every name but far.example, and none leads off this machine."""
    real = socket.getaddrinfo

    def resolve(host, *arguments, **options):
        if host == "far.example":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


def at(cloud, host, proxy, cacert=None, **rules):
    cloud.url = cloud.url.replace("127.0.0.1", host)
    cloud.catalog = [("compute", "One", f"{cloud.url}/v2.1")]
    return cloud.transport(Guard(proxy=Proxy.parse(proxy.url), **rules), cacert)


async def test_the_proxy_is_asked_for_the_address_that_was_checked(new_cloud, proxy, tmp_path):
    authority = trustme.CA()
    authority.issue_cert("near.example").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    transport = at(
        new_cloud("127.0.0.1", tmp_path / "pem"), "near.example", proxy, authority.cert_pem.bytes()
    )
    assert (await transport.send(LIST)).status == 200
    assert set(proxy.asked) == {"127.0.0.1"}


@pytest.mark.parametrize("host", ["near.example", "far.example"])
async def test_a_name_that_the_rules_allow_is_left_to_the_proxy(cloud, proxy, host):
    assert (await at(cloud, host, proxy, allow=["*.example"]).send(LIST)).status == 200
    assert set(proxy.asked) == {host}


@pytest.mark.parametrize(
    ("host", "rules", "words"),
    [
        ("near.example", {"deny": ["127.0.0.0/8"], "allow": ["near.example"]}, "--deny-endpoint"),
        ("near.example", {"allow": ["other.example"]}, "matches none"),
        ("far.example", {}, "does not resolve here"),
        ("far.example", {"allow": ["0.0.0.0/0"]}, "does not resolve here"),
        ("far.example", {"deny": ["far.example"], "allow": ["*.example"]}, "--deny-endpoint"),
    ],
)
async def test_the_address_rules_still_apply(cloud, proxy, host, rules, words):
    with pytest.raises(NotSent, match=words):
        await at(cloud, host, proxy, **rules).identify()
    assert not proxy.asked and not cloud.server.seen


@pytest.mark.parametrize(
    ("host", "rules"),
    [
        ("near.example", {"no_proxy": ["other.example,127.0.0.0/8"]}),
        ("keystone.openstack.svc", {"closure": Closure(Cluster(), ["*.openstack.svc"], "")}),
    ],
)
async def test_an_exception_and_the_cluster_are_reached_directly(cloud, proxy, host, rules):
    assert (await at(cloud, host, proxy, **rules).send(LIST)).status == 200
    assert not proxy.asked


async def test_a_proxys_password_is_sent_to_it_and_shown_nowhere(cloud, proxy):
    proxy.authorization, plain = "Basic bWU6cEBzcw==", proxy.url
    proxy.url = plain.replace("//", "//me:wr0ng@")
    with pytest.raises(NotSent, match=r"the proxy 127.0.0.1:\d+ gave no tunnel.*407") as raised:
        await at(cloud, "near.example", proxy).identify()
    assert "wr0ng" not in str(raised.value)
    proxy.url = plain.replace("//", "//me:p%40ss@")
    assert (await at(cloud, "near.example", proxy).send(LIST)).status == 200
    assert not any(seen.headers["Proxy-Authorization"] for seen in cloud.server.seen)


@pytest.mark.parametrize("url", ["proxy:3128", "socks5://me:s3cret@proxy", "http://me:s3cret@", "http://p:x"])
def test_what_is_no_proxys_url_is_refused_unquoted(url):
    with pytest.raises(ValueError, match="must be http") as raised:
        Proxy.parse(url)
    assert "s3cret" not in str(raised.value)
