"""Manila. Importing a module registers its routes."""

from hearth.cloud.wire import Api
from hearth.sandbox.openstack.core.services import simulate
from hearth.sandbox.openstack.core.versions import Offer
from hearth.sandbox.openstack.manila import shares, types

simulate(
    Api.SHARES,
    Offer("/v2", "v2.0", (2, 0, 99), prefix_in_catalog=True),
    listed=["shares", "share_snapshots", "share_networks", "security_services"],
    unlisted=["share_types"],
    quotas=shares.QUOTAS,
    seed=types.seed,
)
