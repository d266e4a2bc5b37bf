import pytest

from hearth.cloud.errors import CredentialsInvalid, NoSuchService, NotSent
from hearth.cloud.wire import Api, Request
from hearth.sandbox.kubernetes.control_plane import reserved_port


def versions(root, *names):
    def version(name):
        link = {"rel": "self", "href": f"{root}/{name.removesuffix('.0')}/"}
        return {"id": name, "status": "CURRENT" if name == names[-1] else "SUPPORTED", "links": [link]}

    return 300, {"versions": [version(name) for name in names]}


@pytest.mark.parametrize(
    ("api", "kind", "listed", "offered", "expected"),
    [
        (Api.COMPUTE, "compute", "/v2.1/", (), "/v2.1"),
        (Api.COMPUTE, "compute", "/v2.1/p1", (), "/v2.1/p1"),
        (Api.COMPUTE, "compute", "", ("v2.0", "v2.1"), "/v2.1"),
        (Api.COMPUTE, "compute", "/v2/p1", ("v2.0", "v2.1"), "/v2.1/p1"),
        (Api.VOLUME, "volumev3", "/v3/p1", (), "/v3/p1"),
        (Api.VOLUME, "block-storage", "/v3", (), "/v3"),
        (Api.VOLUME, "block-storage", "", ("v3.0",), "/v3/p1"),
        (Api.VOLUME, "volumev2", "/v2/p1", ("v2.0", "v3.0"), "/v3/p1"),
        (Api.NETWORK, "network", "/", (), "/v2.0"),
        (Api.NETWORK, "network", "/v2.0/", (), "/v2.0"),
        (Api.IMAGE, "image", "", ("v1.0", "v2.0"), "/v2"),
        (Api.LOAD_BALANCER, "load-balancer", "/v2", (), "/v2"),
    ],
)
async def test_every_form_of_catalog_url_leads_to_the_api(cloud, api, kind, listed, offered, expected):
    cloud.catalog = [(kind, "One", f"{cloud.url}/service{listed}")]
    cloud.routes["GET /service"] = cloud.routes["GET /service/"] = versions(f"{cloud.url}/service", *offered)
    await cloud.transport().send(Request(api, "GET", "/things"))
    assert cloud.server.seen[-1].target == f"/service{expected}/things"


async def test_the_newest_volume_alias_wins(cloud):
    cloud.catalog = [(f"volumev{n}", "One", f"{cloud.url}/v{n}/p1") for n in (2, 3)]
    await cloud.transport().send(Request(Api.VOLUME, "GET", "/volumes"))
    assert [seen.target for seen in cloud.server.seen[1:]] == ["/v3/p1/volumes"]


@pytest.mark.parametrize("failure", [(503, "down"), (200, "<html>"), (200, {"versions": 1}), None])
async def test_a_failed_discovery_is_not_remembered(cloud, failure):
    cloud.catalog = [("image", "One", f"{cloud.url}/image")]
    cloud.routes["GET /image"] = failure
    cloud.routes["GET /image/v2/images"] = (200, {})
    transport, request = cloud.transport(), Request(Api.IMAGE, "GET", "/images")
    with pytest.raises(NotSent) as raised:
        await transport.send(request)
    assert raised.value.api is Api.IMAGE
    cloud.routes["GET /image"] = versions(f"{cloud.url}/image", "v2.0")
    assert (await transport.send(request)).status == 200


async def test_a_missing_service_is_named_and_found_once_it_is_added(cloud):
    transport, request = cloud.transport(), Request(Api.LOAD_BALANCER, "GET", "/lbaas/pools")
    with pytest.raises(NoSuchService, match="Octavia"):
        await transport.send(request)
    cloud.catalog.append(("load-balancer", "One", f"{cloud.url}/v2"))
    cloud.routes["GET /v2/lbaas/pools"], cloud.now = (200, {}), 61
    assert (await transport.send(request)).status == 200


async def test_a_service_that_has_moved_is_found_within_a_minute(cloud):
    with reserved_port() as unserved:
        cloud.catalog = [("compute", "One", f"http://127.0.0.1:{unserved}/v2.1")]
        transport, request = cloud.transport(), Request(Api.COMPUTE, "GET", "/servers")
        for cloud.now in (0, 59):
            with pytest.raises(NotSent):
                await transport.send(request)
    cloud.catalog, cloud.now = [("compute", "One", f"{cloud.url}/v2.1")], 61
    assert (await transport.send(request)).status == 200
    assert cloud.logins == 2


async def test_the_region_is_never_guessed(cloud):
    cloud.catalog.append(("compute", "Two", f"{cloud.url}/two/v2.1"))
    with pytest.raises(CredentialsInvalid, match="needs a region_name: One, Two"):
        await cloud.transport().identify()
    with pytest.raises(CredentialsInvalid, match="no region Three"):
        await cloud.transport(region="Three").identify()
    await cloud.transport(region="Two").send(Request(Api.COMPUTE, "GET", "/servers"))
    assert cloud.server.seen[-1].target == "/two/v2.1/servers"
