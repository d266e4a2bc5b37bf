"""A Stack that may not do what admins do, or whose cloud lacks the service, says so and can be deleted."""

import pytest

from hearth.cloud.wire import Api
from hearth.resources.core.outcomes import Reason
from tests.support.scenery import play
from tests.support.stacks import hot, resource

ID = "a" * 32
ROLES = [{"role": ID, "project": ID}]
ADMINS = {
    **{f"Keystone::{kind}": {} for kind in ("Domain", "Project", "User", "Group", "Role", "Region")},
    "Keystone::Service": {"type": "mail"},
    "Keystone::Endpoint": {"service": ID, "interface": "public", "url": "https://mail.example"},
    "Keystone::UserRoleAssignment": {"user": ID, "roles": ROLES},
    "Keystone::GroupRoleAssignment": {"group": ID, "roles": ROLES},
    "Nova::Quota": {"project": ID, "cores": 1},
    "Nova::HostAggregate": {"name": "rack"},
    "Neutron::Quota": {"project": ID, "port": 1},
    "Cinder::Quota": {"project": ID, "volumes": 1},
    "Cinder::QoSSpecs": {"specs": {"read_iops_sec": 1}},
    "Cinder::QoSAssociation": {"qos_specs": "slow", "volume_types": []},
    "Cinder::EncryptedVolumeType": {"volume_type": "__DEFAULT__", "provider": "luks"},
    "Octavia::Quota": {"project": ID, "pool": 1},
    "Octavia::FlavorProfile": {"provider_name": "lab", "flavor_data": "{}"},
    "Octavia::Flavor": {"flavor_profile": "plain"},
    "Octavia::AvailabilityZoneProfile": {"provider_name": "lab", "availability_zone_data": "{}"},
    "Octavia::AvailabilityZone": {"availability_zone_profile": "hall"},
}
OPTIONAL = {"Cinder": Api.VOLUME, "Octavia": Api.LOAD_BALANCER}


@pytest.mark.parametrize("kind", ADMINS)
def test_a_member_is_told_that_it_takes_an_admin(kind):
    @play
    async def _(cloud, stack):
        own = {"project": cloud.identity().project_id} if "Quota" in kind else {}
        stack.start(hot({"it": resource(f"OS::{kind}", ADMINS[kind] | own)}))
        blocker = await stack.stuck()
        assert (blocker.path, blocker.reason) == ("it", Reason.FORBIDDEN)
        assert blocker.message.endswith(f"OS::{kind} needs an admin's credentials.")
        assert "Give the id" not in blocker.message
        await stack.delete()


@pytest.mark.parametrize("kind", [kind for kind in ADMINS if kind.startswith(tuple(OPTIONAL))])
def test_a_missing_service_is_named_before_the_first_change(scene, kind):
    @scene
    async def _(cloud, stack):
        cloud.faults.absent.add(OPTIONAL[service := kind.partition(":")[0]])
        stack.start(hot({"net": resource("OS::Neutron::Net"), "it": resource(f"OS::{kind}", ADMINS[kind])}))
        assert service in (await stack.stuck()).message
        assert not stack.writes
        await stack.delete()
