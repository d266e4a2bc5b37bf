"""A zone holds other people's records, and a record set stands in other people's zones."""

import pytest

from hearth.cloud.wire import Api
from hearth.resources.core.outcomes import Reason
from hearth.sandbox.openstack import FaultEffect, Mishap
from tests.simulation.site import call, rows
from tests.support.stacks import hot, ref, resource

FIELDS = {"name": "shop.example.", "email": "a@example.org"}
WWW = {"name": "www.shop.example.", "type": "A", "records": ["192.0.2.1"]}


def zone(**properties):
    return resource("OS::Designate::Zone", FIELDS | properties)


def record(**properties):
    return resource("OS::Designate::RecordSet", WWW | {"zone": ref("zone"), "name": "www"} | properties)


def stored(cloud, table):
    return [row for (name, _), row in rows(cloud).items() if name == table]


def test_a_strangers_record_stops_the_delete_of_the_zone_until_it_is_gone(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"zone": zone(), "www": record()}))
        path = f"/zones/{stack.id('zone')}/recordsets"
        theirs = call(cloud, Api.DNS, "POST", path, WWW | {"name": "theirs.shop.example."})["id"]
        stack.start_delete()
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("zone", Reason.IN_USE)
        assert [(each.id, each.name) for each in blocker.held_by] == [(theirs, "theirs.shop.example. A")]
        assert [each["id"] for each in stored(cloud, "record_sets")] == [theirs]

        call(cloud, Api.DNS, "DELETE", f"{path}/{theirs}")
        await stack.done()
        assert not stored(cloud, "zones")


def test_a_record_in_anothers_zone_names_its_rival_and_survives_a_lost_reply(scene):
    @scene
    async def _(cloud, stack):
        path = f"/zones/{call(cloud, Api.DNS, 'POST', '/zones', FIELDS)['id']}/recordsets"
        theirs = call(cloud, Api.DNS, "POST", path, WWW)["id"]
        stack.start(hot({"www": record(zone="shop.example.", description="x" * 160)}))
        assert [each.id for each in (await stack.stuck()).held_by] == [theirs]

        call(cloud, Api.DNS, "DELETE", f"{path}/{theirs}")
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.DNS, "POST")
        await stack.until(lambda report: report.complete)
        (made,) = stored(cloud, "record_sets")
        assert (made["name"], len(made["description"])) == (WWW["name"], 160)
        assert await stack.drift() == []
        call(cloud, Api.DNS, "PUT", f"{path}/{made['id']}", {"records": ["192.0.2.9"]})
        assert len(await stack.drift()) == 1

        await stack.apply(hot({"www": record(zone="shop.example.", type="CNAME", records=["a.example."])}))
        assert [each["type"] for each in stored(cloud, "record_sets")] == ["CNAME"]
        await stack.delete()
        assert len(stored(cloud, "zones")) == 1 and not stored(cloud, "record_sets")


def test_name_servers_that_fail_at_a_delete_are_named_and_asked_again(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"zone": zone(), "below": zone(name="eu.shop.example.")}))
        cloud.faults.expect(Mishap.ZONE_ERROR, None)
        stack.start_delete()
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("below", Reason.RESOURCE_ERROR)
        cloud.faults.heal()
        await stack.done()
        assert not stored(cloud, "zones")


def test_a_cloud_without_designate_is_named_before_the_first_change(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.absent.add(Api.DNS)
        stack.start(hot({"net": resource("OS::Neutron::Net"), "zone": zone() | {"depends_on": "net"}}))
        assert "Designate (dns)" in (await stack.stuck()).message
        assert not stack.writes


@pytest.mark.parametrize(
    ("properties", "said"),
    [
        ({"email": None}, "needs the property email"),
        ({"type": "SECONDARY", "email": None}, "needs the property primaries"),
        ({"masters": ["192.0.2.1"]}, "Only a SECONDARY zone"),
    ],
)
def test_a_zone_has_what_its_type_takes(scene, properties, said):
    @scene
    async def _(cloud, stack):
        stack.start(hot({"zone": zone(**properties)}))
        assert said in (await stack.stuck()).message
