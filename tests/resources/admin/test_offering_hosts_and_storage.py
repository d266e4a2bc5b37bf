"""Aggregates, and what is added to a volume type, can carry no marker and are shared with other admins."""

from hearth.cloud.wire import Api
from hearth.resources.core.outcomes import Reason
from tests.resources.admin.test_setting_up_a_project import stored
from tests.simulation.site import call
from tests.support.scenery import disk
from tests.support.stacks import hot, ref, resource

GOLD = resource("OS::Cinder::VolumeType", {"name": "gold"})


def slowed(name):
    return {
        "gold": GOLD,
        "slow": resource("OS::Cinder::QoSSpecs", {"name": name, "specs": {"read_iops_sec": 5}}),
        "link": resource("OS::Cinder::QoSAssociation", {"qos_specs": ref("slow"), "volume_types": ["gold"]}),
    }


def test_a_host_that_someone_has_added_stays_and_holds_the_aggregate(scene):
    def rack(**properties):
        return hot({"rack": resource("OS::Nova::HostAggregate", {"name": "rack", **properties})})

    @scene
    async def _(cloud, stack):
        await stack.apply(rack(hosts=["host1"], availability_zone="east"))
        await stack.apply(rack(hosts=["host1"], metadata={"a": 1}))
        path = f"/os-aggregates/{stack.id('rack')}/action"
        call(cloud, Api.COMPUTE, "POST", path, {"add_host": {"host": "host2"}})
        await stack.apply(rack(metadata={"b": 2}))
        assert [(each["hosts"], each["metadata"]) for each in stored(cloud, "aggregates")] == [
            (["host2"], {"b": "2"})
        ]
        stack.start_delete()
        assert [each.id for each in (await stack.stuck()).held_by] == ["host2"]
        call(cloud, Api.COMPUTE, "POST", path, {"remove_host": {"host": "host2"}})
        await stack.done()
        assert not stored(cloud, "aggregates")


def test_new_specs_take_the_volume_type_over_and_anothers_type_holds_them(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(slowed("slow")))
        await stack.apply(hot(slowed("slower")))
        assert [each["qos_specs_id"] for each in stored(cloud, "qos_associations")] == [stack.id("slow")]
        theirs = stored(cloud, "volume_types")[0]["id"]
        with cloud.state() as world:
            world.qos_associations.add(
                {"id": "x", "qos_specs_id": stack.id("slow"), "volume_type_id": theirs}
            )
        stack.start_delete()
        assert [each.id for each in (await stack.stuck()).held_by] == [theirs]


def test_an_association_passes_the_gate_though_cinder_makes_it_with_a_get(scene):
    @scene
    async def _(cloud, stack):
        resources = slowed("slow")
        await stack.apply(hot(resources))
        stored(cloud, "volume_types")[1]["description"] = "No longer marked"
        del resources["link"]
        stack.start(hot(resources))
        assert (await stack.stuck()).reason is Reason.OWNERSHIP_UNCONFIRMED
        assert stored(cloud, "qos_associations")


def test_a_volume_waits_until_its_type_is_encrypted(scene):
    @scene
    async def _(cloud, stack):
        secrecy = {"volume_type": ref("gold"), "provider": "luks"}
        resources = {
            "gold": GOLD,
            "pause": resource("OS::Heat::Delay", {"min_wait": 5}),
            "secrecy": resource("OS::Cinder::EncryptedVolumeType", secrecy, depends_on="pause"),
            "disk": disk({"volume_type": ref("gold")}),
        }
        await stack.apply(hot(resources))
        assert stored(cloud, "encryptions") and stored(cloud, "volumes")
        await stack.delete()
        assert not stored(cloud, "encryptions")
