"""A kit adds a few resources that belong together. Each may use what the kits before it made."""

from dataclasses import dataclass

from tests.simulation.kits import compute, heat, neutron, octavia, signals


@dataclass(frozen=True)
class Traits:
    needs: tuple = ()
    likes: tuple = ()
    """Kits that often come along, because it can use what they make."""
    admin: bool = False
    weight: int = 1
    """More for a kit whose objects change in several slow steps."""


KITS = {
    neutron.qos: Traits(admin=True),
    neutron.pools: Traits(),
    neutron.firewall: Traits(),
    neutron.provider: Traits(admin=True),
    neutron.network: Traits(),
    neutron.routing: Traits(needs=(neutron.network,)),
    neutron.ports: Traits(needs=(neutron.network,), likes=(neutron.routing, neutron.firewall, neutron.qos)),
    neutron.addresses: Traits(needs=(neutron.network, neutron.routing, neutron.ports), weight=2),
    neutron.trunk: Traits(needs=(neutron.network,)),
    compute.catalog: Traits(admin=True),
    compute.image: Traits(),
    compute.placement: Traits(),
    compute.volumes: Traits(likes=(compute.catalog, compute.image)),
    compute.server: Traits(
        likes=(neutron.network, neutron.ports, neutron.firewall, compute.placement, compute.catalog), weight=3
    ),
    compute.storage_server: Traits(needs=(compute.volumes,), likes=(compute.image,), weight=5),
    compute.shared_disk: Traits(admin=True),
    compute.public_server: Traits(needs=(neutron.network, neutron.routing), likes=(neutron.trunk,), weight=2),
    octavia.balancer: Traits(needs=(neutron.network,), likes=(neutron.routing,), weight=2),
    heat.values: Traits(likes=(neutron.network, compute.volumes)),
    heat.group: Traits(weight=2, likes=(neutron.network,)),
    heat.scaling_group: Traits(),
    heat.stacks: Traits(),
    heat.software: Traits(),
    signals.waits: Traits(),
    signals.deployments: Traits(),
}
