"""What clouds.yaml says of each service, against a catalog with several of everything."""

import threading
from contextlib import suppress

import pytest

from hearth.cloud.errors import NoSuchService, NotSent, Unavailable
from hearth.cloud.wire import Api, Request

LIST = Request(Api.COMPUTE, "GET", "/servers")


@pytest.fixture
def cloud(cloud):
    def token(handler):
        status, body, headers = cloud.token(handler)
        body["token"]["catalog"] = [
            {
                "type": kind,
                "name": name,
                "endpoints": [
                    {
                        "interface": face,
                        "region": region,
                        "url": f"{cloud.url}/{name}-{face}-{region}/{version}",
                    }
                    for face in ("public", "internal")
                    for region in ("One", "Two")
                ],
            }
            for kind, name, version in (
                ("compute", "nova", "v2.1"),
                ("compute", "cells", "v2.1"),
                ("compute_legacy", "legacy", "v2.1"),
                ("identity", "keystone", ""),
            )
        ]
        return status, body, headers

    cloud.routes["POST /v3/auth/tokens"] = token
    return cloud


@pytest.mark.parametrize(
    ("entry", "base"),
    [
        ({"network_interface": "internal"}, "/nova-public-One/v2.1"),
        ({"compute_interface": "internal"}, "/nova-internal-One/v2.1"),
        ({"compute-endpoint-type": "internalURL"}, "/nova-internal-One/v2.1"),
        ({"interface": ["admin", "internal"]}, "/nova-internal-One/v2.1"),
        ({"compute_service_name": "cells"}, "/cells-public-One/v2.1"),
        ({"compute_service_type": "compute_legacy"}, "/legacy-public-One/v2.1"),
        ({"compute_region_name": "Two"}, "/nova-public-Two/v2.1"),
        ({"compute_endpoint_override": "URL/{region_name}/v2.1/%(project_id)s"}, "/One/v2.1/p1"),
        ({"compute_endpoint": "URL/mine/"}, "/mine/v2.1"),
    ],
)
async def test_a_service_is_called_where_the_file_says(cloud, entry, base):
    entry = {
        key: value.replace("URL/", f"{cloud.url}/") if "URL/" in value else value
        for key, value in entry.items()
    }
    await cloud.transport(region="One", entry=entry).send(LIST)
    assert cloud.server.seen[-1].target == f"{base}/servers"


@pytest.mark.parametrize(("face", "base"), [(None, "/v3"), ("internal", "/keystone-internal-One/v3")])
async def test_keystone_is_called_at_auth_url_unless_it_has_an_interface_of_its_own(cloud, face, base):
    transport = cloud.transport(region="One", entry={"identity_interface": face})
    await transport.send(Request(Api.IDENTITY, "GET", "/auth/projects"))
    assert cloud.server.seen[-1].target == f"{base}/auth/projects"


async def test_a_choice_that_matches_nothing_is_named(cloud):
    transport = cloud.transport(region="One", entry={"compute_service_name": "novaa"})
    with pytest.raises(NoSuchService, match="named novaa on the public interface"):
        await transport.send(LIST)


async def test_a_service_from_another_region_is_another_place(cloud):
    async def other_regions(**entry):
        return (await cloud.transport(region="One", entry=entry).identify()).other_regions

    assert await other_regions(compute_region_name="Two") == "compute in Two"
    assert await other_regions(compute_endpoint_override=f"{cloud.url}/nova-internal-Two") == "compute in Two"
    assert not await other_regions(compute_endpoint_override=f"{cloud.url}/nova-internal-One")


@pytest.mark.parametrize("answer", [None, (503, "busy")])
async def test_no_retry_setting_resends_a_post(cloud, answer):
    route = "POST /nova-public-One/v2.1/servers"
    cloud.routes[route] = answer
    transport = cloud.transport(region="One", entry={"connect_retries": 3, "compute_status_code_retries": 3})
    with suppress(Unavailable):
        await transport.send(Request(Api.COMPUTE, "POST", "/servers", body={}))
    assert len(cloud.server.requests(route)) == 1


async def test_a_timeout_is_obeyed_within_bounds(cloud):
    released = threading.Event()
    cloud.routes["POST /v3/auth/tokens"] = lambda _: released.wait(30) and None
    with pytest.raises(NotSent, match="within 1 s"):
        await cloud.transport(entry={"api_timeout": 0.001}).identify()
    released.set()


@pytest.mark.parametrize("api", sorted(set(Api) - {Api.COMPUTE, Api.NETWORK, Api.VOLUME}))
async def test_a_service_that_only_another_region_has_changes_nothing(cloud, api):
    def offer(*services):
        def token(handler):
            status, body, headers = cloud.token(handler)
            body["token"]["catalog"] = [
                {"type": kind, "endpoints": [{"interface": "public", "region": region, "url": cloud.url}]}
                for kind, region in services
            ]
            return status, body, headers

        cloud.routes["POST /v3/auth/tokens"] = token

    offer(("compute", "One"))
    before = await cloud.transport(region=None).identify()
    offer(("compute", "One"), (api.value, "Global"))
    assert await cloud.transport(region=None).identify() == before
    assert before.region == "One"
