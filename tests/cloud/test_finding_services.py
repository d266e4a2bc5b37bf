import pytest

from hearth.cloud.client import Cloud
from hearth.cloud.errors import CredentialsInvalid, NoSuchService, NotSent, Unsupported
from hearth.cloud.services.glance import IMAGES
from hearth.cloud.services.nova import SERVERS
from hearth.cloud.traffic import Channels
from hearth.cloud.wire import VERSIONS, Api, Feature, Request
from hearth.sandbox.kubernetes.control_plane import reserved_port


@pytest.mark.parametrize(
    ("api", "kind", "listed", "expected"),
    [
        (Api.COMPUTE, "compute", "/v2.1/", "/v2.1"),
        (Api.COMPUTE, "compute", "/v2.1/p1", "/v2.1/p1"),
        (Api.COMPUTE, "compute", "", "/v2.1"),
        (Api.COMPUTE, "compute", "/v2/p1", "/v2.1/p1"),
        (Api.VOLUME, "volumev3", "/v3/p1", "/v3/p1"),
        (Api.VOLUME, "block-storage", "/v3", "/v3"),
        (Api.VOLUME, "block-storage", "", "/v3/p1"),
        (Api.VOLUME, "volumev2", "/v2/p1", "/v3/p1"),
        (Api.VOLUME, "volume", "/v1/p1", "/v3/p1"),
        (Api.NETWORK, "network", "/", "/v2.0"),
        (Api.NETWORK, "network", "/v2.0/", "/v2.0"),
        (Api.IMAGE, "image", "", "/v2"),
        (Api.IMAGE, "image", "/v1", "/v2"),
        (Api.LOAD_BALANCER, "load-balancer", "/v2", "/v2"),
        (Api.LOAD_BALANCER, "load-balancer", "/v2.0", "/v2.0"),
    ],
)
async def test_every_form_of_catalog_url_leads_to_the_api(cloud, api, kind, listed, expected):
    cloud.catalog = [(kind, "One", f"{cloud.url}/service{listed}")]
    transport = cloud.transport()
    for path in ("/things", VERSIONS):
        await transport.send(Request(api, "GET", path))
    assert [seen.target for seen in cloud.server.seen[1:]] == [f"/service{expected}/things", "/service/"]


async def test_the_newest_volume_alias_wins(cloud):
    cloud.catalog = [(f"volumev{n}", "One", f"{cloud.url}/v{n}/p1") for n in (2, 3)]
    await cloud.transport().send(Request(Api.VOLUME, "GET", "/volumes"))
    assert [seen.target for seen in cloud.server.seen[1:]] == ["/v3/p1/volumes"]


def glance_versions(link):
    return 300, {"versions": [{"id": f"v2.{n}", "links": [{"rel": "self", "href": link}]} for n in (10, 9)]}


@pytest.mark.parametrize(
    ("document", "newest"),
    [
        *((bad, "") for bad in [(503, "down"), (403, "no"), (200, "<html>"), (200, {"versions": 1}), None]),
        ((200, {"versions": [{"id": None}, {"version": "2." + "9" * 5000}]}), ""),
        (glance_versions("http://glance.internal.invalid/v2/"), "2.10"),
    ],
)
async def test_no_version_document_keeps_a_service_from_being_used(cloud, document, newest):
    cloud.catalog = [("image", "One", f"{cloud.url}/image")]
    cloud.routes["GET /image/"] = document
    cloud.routes["GET /image/v2/images"] = (200, {"images": []})
    client = Cloud(await Channels().open(cloud.transport()))
    await client.require(Feature(Api.IMAGE, "2.6"))
    assert (await client.offer(Api.IMAGE)).newest == newest
    assert await IMAGES.list(client) == []


async def test_an_import_method_that_glance_does_not_list_is_named(cloud):
    cloud.catalog = [("image", "One", cloud.url)]
    cloud.routes["GET /v2/info/import"] = (200, {"import-methods": {"value": ["glance-direct"]}})
    client = Cloud(await Channels().open(cloud.transport()))
    await client.require(Feature(Api.IMAGE, "glance-direct"))
    with pytest.raises(Unsupported, match="needs the import method web-download of Glance"):
        await client.require(Feature(Api.IMAGE, "web-download"))


async def test_what_one_address_says_is_not_held_against_another(cloud):
    channels, offered = Channels(), []
    for place, newest in (("old", "v2.0"), ("new", "v2.9")):
        cloud.catalog = [("load-balancer", "One", f"{cloud.url}/{place}")]
        cloud.routes[f"GET /{place}/"] = (200, {"versions": [{"id": newest}]})
        client = Cloud(await channels.open(cloud.transport()))
        offered.append(await client.offers(Feature(Api.LOAD_BALANCER, "2.5")))
    assert offered == [False, True]


async def test_a_version_below_the_clouds_oldest_is_raised_to_it(cloud):
    def servers(handler):
        if handler.headers["OpenStack-API-Version"] == "compute 2.55":
            return 200, {"servers": []}
        return 406, {"computeFault": {"message": "Not supported. Minimum is 2.55 and maximum is 2.90."}}

    cloud.routes["GET /v2.1/servers/detail"] = servers
    assert await SERVERS.list(Cloud(await Channels().open(cloud.transport()))) == []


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
