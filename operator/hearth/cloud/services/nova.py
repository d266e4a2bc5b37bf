"""Nova. Of its objects, only servers can carry a marker."""

from hearth.cloud.collections import Collection
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api

PROFILE = Profile(
    version="2",
    version_in_url=r"v2\.1",
    version_range=("2.1", "2.latest"),  # the legacy /v2 would satisfy "2", and ignores microversions
    microversion_headers={"OpenStack-API-Version": "compute {}", "X-OpenStack-Nova-API-Version": "{}"},
    probe="/flavors",
    relies_on=(Api.NETWORK, Api.VOLUME, Api.IMAGE),
)

# 2.52 is the first version that takes tags in a create.
SERVERS = Collection(Api.COMPUTE, "/servers", "server", "servers", "tags", "2.52", "/detail")
FLAVORS = Collection(Api.COMPUTE, "/flavors", "flavor", "flavors", list_suffix="/detail")
KEYPAIRS = Collection(Api.COMPUTE, "/os-keypairs", "keypair", "keypairs", version="2.10")
SERVER_GROUPS = Collection(Api.COMPUTE, "/os-server-groups", "server_group", "server_groups", version="2.15")
