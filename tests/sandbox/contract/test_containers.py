from functools import partial

import pytest

from hearth.cloud.services.swift import temporary_url
from tests.support.account import exchange

pytestmark = pytest.mark.uses("swift")


def test_a_container_is_made_merged_into_and_kept_while_it_has_objects(openstack):
    call = partial(openstack.call, "object-store")
    missing = call("HEAD", "/box")
    assert (missing.status, "x-trans-id" in missing.headers) == (404, True)
    assert [call(method, "/box").status for method in ("POST", "DELETE")] == [404, 404]
    assert call("PUT", "/box", headers={"X-Container-Meta-A_b": "1", "X-Container-Meta-C": "2"}).status == 201
    again = {"X-Container-Meta-C": "", "X-Container-Meta-D": "3", "X-Container-Read": ".r:*, .rlistings"}
    assert call("PUT", "/box", headers=again).status == 202
    assert call("POST", "/box", headers={"X-Container-Write": ".r:*"}).status == 400
    assert call("PUT", "/box/a/b", b"text").status == 201
    assert call("PUT", "/box/a/b", b"more", headers={"If-None-Match": "*"}).status == 412
    assert {k: v for k, v in call("HEAD", "/box").headers.items() if k.startswith("x-container-")} == {
        "x-container-meta-d": "3",
        "x-container-read": ".r:*,.rlistings",
        "x-container-object-count": "1",
        "x-container-bytes-used": "4",
    }
    assert "box" in [each["name"] for each in call("GET", "/").body]
    assert call("GET", "/box", query={"marker": "a/b"}).body == []
    assert [call("DELETE", path).status for path in ("/box", "/box/a/b", "/box/a/b", "/box")] == [
        409,
        204,
        404,
        204,
    ]


def test_a_containers_own_key_signs_a_url_whose_uploads_are_all_kept(openstack):
    call = partial(openstack.call, "object-store")
    call("PUT", "/inbox", headers={"X-Container-Meta-Temp-URL-Key": "key", "X-Versions-Location": "inbox"})
    url = f"{openstack.account.endpoints['object-store']}/inbox/note"
    assert exchange("PUT", temporary_url(url, "PUT", "other"), b"0").status == 401
    assert exchange("PUT", temporary_url(url, "GET", "key"), b"0").status == 401
    assert exchange("PUT", temporary_url(url, "PUT", "key"), b"1").status == 201
    first = call("HEAD", "/inbox/note").headers["x-timestamp"]
    assert exchange("PUT", temporary_url(url, "PUT", "key"), b"2").status == 201
    assert [each["name"] for each in call("GET", "/inbox").body] == [f"004note/{first}", "note"]
    assert call("DELETE", "/inbox/note").status == 204
    assert exchange("GET", temporary_url(url, "GET", "key")).body == 1
    assert [call("DELETE", path).status for path in ("/inbox/note", "/inbox")] == [204, 204]
