"""What a new service gets from `SimulatedCollection` when it declares nothing but its kinds."""

import pytest

from hearth.cloud.wire import Api
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.collection import REQUIRED, Field, SimulatedCollection
from hearth.sandbox.openstack.core.table import Table


class Zones(SimulatedCollection):
    api, path, singular, plural = Api.IMAGE, "/test-zones", "zone", "zones"
    label, stored_in, quota = "Zone", "test_zones", "zones"
    fields = {
        "name": Field(checks.string, REQUIRED, put=False),
        "ttl": Field(checks.integer(), 60),
        "pinned": Field(checks.boolean, False, admin=True),
    }


class Entries(SimulatedCollection):
    api, path, singular, plural = Api.IMAGE, "/test-zones/*/entries", "entry", "entries"
    label, stored_in = "Entry", "test_entries"
    parent, parent_field = Zones(), "zone_id"


Entries()


@pytest.fixture
def call(bench):
    with bench.cloud.state() as world:
        world.test_zones, world.test_entries = Table(), Table()
    return lambda method, path="", body=None, **more: bench.call(
        Api.IMAGE, method, f"/test-zones{path}", body, **more
    )


def zone(call, name, **fields):
    return "/" + call("POST", body={"zone": {"name": name, **fields}}).body["zone"]["id"]


def test_a_kind_is_validated_and_only_its_project_sees_it(call):
    assert call("POST", body={"zone": {}}).status == 400
    assert call("POST", body={"zone": {"name": "a", "pinned": True}}).status == 403
    path = zone(call, "a")
    assert call("GET", path).body["zone"]["ttl"] == 60
    assert call("PUT", path, {"zone": {"name": "b"}}).status == 400
    assert call("PUT", path, {"zone": {"ttl": 5}}).body["zone"]["ttl"] == 5
    assert call("GET", user="other").body == {"zones": []}
    assert call("DELETE", path, user="other").status == 404
    assert [call("DELETE", path).status for _ in range(2)] == [204, 404]


def test_a_list_is_filtered_and_paged_and_a_quota_holds(bench, call):
    bench.faults.quotas["zones"] = 3
    for name, ttl in (("a", 1), ("b", 2), ("c", 1)):
        zone(call, name, ttl=ttl)
    assert call("POST", body={"zone": {"name": "d"}}).status == 403
    (first,) = call("GET", ttl="1", limit="1").body["zones"]
    (second,) = call("GET", ttl="1", marker=first["id"]).body["zones"]
    assert (first["name"], second["name"]) == ("c", "a")


def test_a_child_is_found_only_below_its_parent(call):
    own, another = zone(call, "a"), zone(call, "b")
    entry = call("POST", f"{own}/entries", {"entry": {}}).body["entry"]
    assert call("GET", f"{own}/entries").body == {"entries": [entry]}
    assert call("GET", f"{another}/entries").body == {"entries": []}
    assert call("GET", f"{another}/entries/{entry['id']}").status == 404
    assert call("POST", "/missing/entries", {"entry": {}}).status == 404
