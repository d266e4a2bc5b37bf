"""Types that are only a declaration on RestType, and one that is written as release 0.1.0 showed."""

import runpy
from pathlib import Path

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.services.cinder import SNAPSHOTS
from hearth.cloud.services.neutron import NETWORKS
from hearth.resources import catalog
from hearth.resources.api import RestType, mapping, string
from hearth.sandbox.openstack import Mishap
from tests.resources import snapshot_of_0_1_0
from tests.support.stacks import hot, ref, resource

EXAMPLE = Path(__file__).parents[2] / "examples/custom-type"


class Described(RestType):
    name, summary, collection = "My::Described", "Marked in its description.", NETWORKS
    properties = {"name": string(update=True), "description": string(update=True)}


class Labelled(RestType):
    name, summary, collection = "My::Labelled", "Marked in its metadata.", SNAPSHOTS
    properties = {"volume": string(refers="volume"), "metadata": mapping(update=True)}
    busy_statuses = ("creating", "deleting")


@pytest.fixture
def add(monkeypatch):
    return lambda declared: monkeypatch.setitem(catalog.added().types, declared.name, declared())


@pytest.mark.parametrize("form", ["today", "0.1.0"])
async def test_the_example_lives_a_whole_life(form, add, stacks, openstack):
    today = runpy.run_path(str(EXAMPLE / "hearth_snapshot.py"))["Snapshot"]
    add(today if form == "today" else snapshot_of_0_1_0.Snapshot)
    before, template = openstack.inventory(), (EXAMPLE / "template.yaml").read_text()
    first, second = stacks.new(), stacks.new()
    await first.apply(template)
    assert first.outputs == {"size": 1}
    await first.apply(template, parameters={"name": "renamed"})
    ids = first.ids()
    await first.delete(retain=True)
    assert [(each["name"], each["metadata"]) for each in openstack.owned("snapshots")] == [("renamed", {})]
    await second.apply(template, parameters={"name": "renamed"}, adopt=ids)
    assert marker_of(openstack.owned("snapshots")[0])
    assert await second.drift() == []
    await second.delete()
    assert openstack.inventory() == before


@pytest.mark.parametrize("text", ["new", "long " * 50], ids=["short", "too long for the marker"])
async def test_a_new_description_keeps_the_marker_and_is_no_drift(text, add, stack, openstack):
    def made():
        return [each for each in openstack.owned("networks") if each["id"] == network]

    add(Described)
    await stack.apply(hot({"it": resource("My::Described", {"description": "old"})}))
    network = stack.id("it")
    marker = marker_of(made()[0])
    await stack.apply(hot({"it": resource("My::Described", {"description": text})}))
    assert [each["description"] for each in made()] == [marker.describe(text)]
    assert await stack.drift() == []
    await stack.delete()
    assert made() == []


async def test_new_metadata_keeps_the_marker_and_drops_old_keys(add, stack, openstack):
    def template(**metadata):
        labelled = resource("My::Labelled", {"volume": ref("volume"), "metadata": metadata})
        return hot({"volume": resource("OS::Cinder::Volume", {"size": 1}), "it": labelled})

    add(Labelled)
    await stack.apply(template(a="1", b="2"))
    marker = marker_of(openstack.owned("snapshots")[0])
    await stack.apply(template(a="1"))
    assert [each["metadata"] for each in openstack.owned("snapshots")] == [{"a": "1", **marker.metadata}]
    assert await stack.drift() == []


async def test_a_delete_that_falls_back_is_reported_and_sent_again(add, stack, simulated):
    add(Labelled)
    labelled = resource("My::Labelled", {"volume": ref("volume")})
    await stack.apply(hot({"volume": resource("OS::Cinder::Volume", {"size": 1}), "it": labelled}))
    simulated.faults.expect(Mishap.SNAPSHOT_BUSY, 2)
    stack.start_delete()
    assert "Cinder accepts the delete, and then fails" in (await stack.stuck()).message
    await stack.done()
    assert simulated.owned("snapshots") == []
