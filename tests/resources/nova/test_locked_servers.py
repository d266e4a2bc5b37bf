import pytest

from hearth.cloud.wire import Api
from tests.simulation.site import call, rows
from tests.support.scenery import SERVER
from tests.support.stacks import hot, ref, resource

DISK = {"disk": resource("OS::Cinder::Volume", {"size": 1})}
LINK = {
    "link": resource("OS::Cinder::VolumeAttachment", {"instance_uuid": ref("vm"), "volume_id": ref("disk")})
}


def vm(**properties):
    return {
        "net": resource("OS::Neutron::Net"),
        "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"}),
        "vm": resource("OS::Nova::Server", SERVER | {"networks": [{"subnet": ref("subnet")}]} | properties),
    }


def lock(cloud, stack):
    assert call(cloud, Api.COMPUTE, "POST", f"/servers/{stack.id('vm')}/action", {"lock": None}) is not None


@pytest.mark.parametrize(
    "changed",
    [
        vm() | DISK,
        vm(flavor="m1.small") | DISK | LINK,
        vm(user_data="new", user_data_update_policy="REBUILD") | DISK | LINK,
        vm(admin_pass="new") | DISK | LINK,
        vm(networks=SERVER["networks"]) | DISK | LINK,
    ],
)
def test_an_admins_credentials_take_nothing_from_a_locked_server(scene, changed):
    @scene
    async def _(cloud, stack):
        with cloud.state() as world:
            world.users["demo"].admin = True
        await stack.apply(hot(vm() | DISK | LINK))
        lock(cloud, stack)
        writes = len(stack.writes)
        stack.start(hot(changed))
        assert [holder.type for holder in (await stack.stuck()).held_by] == ["lock"]
        assert stack.writes[writes:] == []
        assert rows(cloud)["volumes", stack.id("disk")]["status"] == "in-use"


def test_a_change_that_a_lock_held_up_can_be_taken_back(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(vm()))
        lock(cloud, stack)
        stack.start(hot(vm(flavor="m1.small")))
        await stack.stuck()
        assert (await stack.apply(hot(vm()))).complete


def test_a_lock_does_not_hold_up_a_change_that_asks_nothing_of_nova(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(vm(user_data="old", user_data_update_policy="IGNORE")))
        lock(cloud, stack)
        assert (await stack.apply(hot(vm(user_data="new", user_data_update_policy="IGNORE")))).complete
