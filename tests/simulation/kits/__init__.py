"""A kit adds a few resources that belong together. Each may use what the kits before it made.

A module here may list its own kits in a `KITS` like the one below. They come after these, by module name.
"""

from importlib import import_module
from pkgutil import iter_modules

from tests.simulation.kits import compute, heat, neutron, octavia, signals
from tests.simulation.kits.traits import Traits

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
for _module in iter_modules(__path__):
    KITS |= getattr(import_module(f"{__name__}.{_module.name}"), "KITS", {})
