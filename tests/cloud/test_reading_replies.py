"""Pages and errors in the forms in which the services give them."""

from urllib.parse import parse_qs, urlsplit

import pytest

from hearth.cloud import errors
from hearth.cloud.client import Cloud
from hearth.cloud.services.cinder import ATTACHMENTS, VOLUME_TYPES
from hearth.cloud.services.neutron import NETWORKS
from hearth.cloud.services.nova import SERVER_GROUPS
from hearth.cloud.traffic import Channels
from hearth.cloud.wire import Api, Reply


def in_pages_of_two(ids, key, links=None):
    def answer(handler):
        query = {name: values[0] for name, values in parse_qs(urlsplit(handler.path).query).items()}
        if (marker := query.get("marker")) and marker not in ids:
            return 404, {"NeutronError": {"type": "NetworkNotFound", "message": f"{marker} is not there."}}
        page = ids[ids.index(marker) + 1 if marker else int(query.get("offset", 0)) :][:2]
        body = {key: [{"id": each} for each in page]}
        if links and len(page) == 2:
            body[links] = [{"rel": "next", "href": f"http://internal.invalid/?marker={page[-1]}"}]
        return 200, body

    return answer


async def client_of(cloud):
    cloud.catalog += [("volumev3", "One", f"{cloud.url}/v3"), ("network", "One", cloud.url)]
    return Cloud(await Channels().open(cloud.transport()))


@pytest.mark.parametrize(
    ("collection", "path", "links"),
    [
        (NETWORKS, "/v2.0/networks", "networks_links"),
        (VOLUME_TYPES, "/v3/types", "volume_type_links"),
        (ATTACHMENTS, "/v3/attachments/detail", None),
        (SERVER_GROUPS, "/v2.1/os-server-groups", None),
    ],
)
@pytest.mark.parametrize("ids", ["abcd", "abcde"])
async def test_every_kind_of_paging_is_followed_to_the_end(cloud, collection, path, links, ids):
    cloud.routes[f"GET {path}"] = in_pages_of_two(list(ids), collection.many, links)
    assert [each["id"] for each in await collection.list(await client_of(cloud))] == list(ids)


def as_neutron_hiding(hidden, ids):
    """Neutron cuts a page, then hides what policy forbids, and only then looks whether the page is full."""

    def answer(handler):
        _, body = in_pages_of_two(ids, "networks", "networks_links")(handler)
        shown = [each for each in body["networks"] if each["id"] not in hidden]
        links = body["networks_links"] if len(shown) == 2 else []
        return 200, {"networks": shown, "networks_links": [*links, {"rel": "previous", "href": "/"}]}

    return answer


@pytest.mark.parametrize("hidden", ["a", "b", "ac", "e"])
async def test_a_page_that_policy_has_thinned_does_not_end_a_listing(cloud, hidden):
    cloud.routes["GET /v2.0/networks"] = as_neutron_hiding(hidden, list("abcde"))
    listed = await NETWORKS.list(await client_of(cloud))
    assert [each["id"] for each in listed] == [each for each in "abcde" if each not in hidden]


async def test_a_listing_by_id_ends_once_it_has_them_all(cloud):
    cloud.routes["GET /v2.0/networks"] = as_neutron_hiding("", list("abc"))
    assert len(await NETWORKS.list(await client_of(cloud), {"id": list("abc")})) == 3
    assert len(cloud.server.requests("GET /v2.0/networks")) == 2


async def test_a_listing_starts_again_when_the_object_that_marks_its_place_goes(cloud):
    ids = list("abcde")

    def delete_after_the_first_page(handler):
        reply = in_pages_of_two(ids, "networks", "networks_links")(handler)
        ids[:] = "acde"
        return reply

    cloud.routes["GET /v2.0/networks"] = delete_after_the_first_page
    assert [each["id"] for each in await NETWORKS.list(await client_of(cloud))] == ids


async def test_a_listing_that_repeats_its_page_is_given_up(cloud):
    page = {"networks": [{"id": "a"}], "networks_links": [{"rel": "next", "href": "/?marker=a"}]}
    cloud.routes["GET /v2.0/networks"] = (200, page)
    with pytest.raises(errors.Unavailable, match="does not end"):
        await NETWORKS.list(await client_of(cloud))


def fault(status, name, message, **headers):
    return Reply(status, {name: {"message": message}}, headers)


@pytest.mark.parametrize(
    ("api", "reply", "kind"),
    [
        (Api.LOAD_BALANCER, Reply(501, {"faultstring": "The words."}), errors.Unsupported),
        (Api.NETWORK, fault(501, "NotImplementedError", "The words."), errors.Unsupported),
        (Api.COMPUTE, fault(413, "overLimit", "The words.", **{"retry-after": "9"}), errors.Throttled),
        (
            Api.VOLUME,
            fault(413, "overLimit", "The words: quota", **{"retry-after": "0"}),
            errors.QuotaExceeded,
        ),
        (
            Api.COMPUTE,
            fault(403, "forbidden", "The words: Policy doesn't allow quota:show"),
            errors.Forbidden,
        ),
        (Api.COMPUTE, Reply(404, {"message": "The words.<br />", "code": "404"}), errors.Unavailable),
    ],
)
def test_an_error_is_classified_and_keeps_the_services_words(api, reply, kind):
    error = errors.classify(api, reply)
    assert type(error) is kind
    assert error.detail.startswith("The words")
