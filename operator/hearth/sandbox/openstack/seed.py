"""What a new cloud holds: the same accounts, image, flavors and networks as the lab."""

from typing import Any

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import directory, glance
from hearth.sandbox.openstack.cinder import types
from hearth.sandbox.openstack.core import ApiCall, World
from hearth.sandbox.openstack.core.world import User
from hearth.sandbox.openstack.neutron.networks import NETWORKS
from hearth.sandbox.openstack.neutron.subnets import SUBNETS
from hearth.sandbox.openstack.nova import flavors

_FLAVORS = (("m1.tiny", 1, 512, 1), ("m1.small", 1, 2048, 20), ("m1.medium", 2, 4096, 40))


def seed(world: World) -> None:
    directory.seed(world)
    admin = _account(world, "admin")
    admin.admin = True
    for number, (name, vcpus, ram, disk) in enumerate(_FLAVORS, start=1):
        flavor = {"id": number, "name": name, "vcpus": vcpus, "ram": ram, "disk": disk}
        flavors.FLAVORS.post(ApiCall(world, admin, Api.COMPUTE, body={"flavor": flavor}))
    types.VOLUME_TYPES.create(ApiCall(world, admin, Api.VOLUME), {"name": types.DEFAULT})
    image = {"name": "cirros", "disk_format": "raw", "container_format": "bare", "visibility": "public"}
    glance.activate(world, glance.IMAGES.create(ApiCall(world, admin, Api.IMAGE), image))
    _network(world, admin, "public", "198.18.0.0/20", **{"router:external": True})
    add_project(world, "demo")
    add_project(world, "other")


def add_project(world: World, name: str) -> None:
    _network(world, _account(world, name), "private", "10.0.0.0/20")


def add_user(world: World, name: str, project_id: str) -> User:
    if name in world.users:
        raise ValueError(f"the simulated cloud already has a user named {name}")
    world.users[name] = User(world.hex_id(), name, project_id)
    return world.users[name]


def _account(world: World, name: str) -> User:
    user = add_user(world, name, world.hex_id())
    world.projects.add({"id": user.project_id, "name": name, "domain_id": "default", "enabled": True})
    return user


def _network(world: World, owner: User, name: str, cidr: str, **fields: Any) -> None:
    call = ApiCall(world, owner, Api.NETWORK)
    network = NETWORKS.create(call, {"name": name, **fields})
    SUBNETS.create(
        call, {"name": f"{name}-subnet", "network_id": network["id"], "cidr": cidr, "ip_version": 4}
    )
