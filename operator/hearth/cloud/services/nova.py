"""Nova. Of its objects, only servers can carry a marker."""

from hearth.cloud.collections import Collection
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api

PROFILE = Profile(
    version="v2.1",  # the legacy /v2 ignores microversions
    oldest="2.60",
    releases={
        "Mitaka or earlier": "2.25",
        "Newton": "2.38",
        "Ocata": "2.42",
        "Pike": "2.53",
        "Queens": "2.60",
        "Rocky": "2.65",
        "Stein": "2.72",
        "Train": "2.79",
        "Ussuri": "2.87",
        "Wallaby": "2.88",
        "Xena": "2.90",
        "Zed": "2.93",
    },
    microversion_headers={"OpenStack-API-Version": "compute {}", "X-OpenStack-Nova-API-Version": "{}"},
    unlinked={"/os-server-groups": "offset"},
    probe="/flavors",
    relies_on=(Api.NETWORK, Api.VOLUME, Api.IMAGE),
)

# 2.52 is the first version that takes tags in a create.
SERVERS = Collection(Api.COMPUTE, "/servers", "server", "servers", "tags", "2.52", "/detail")
FLAVORS = Collection(Api.COMPUTE, "/flavors", "flavor", "flavors", list_suffix="/detail")
KEYPAIRS = Collection(Api.COMPUTE, "/os-keypairs", "keypair", "keypairs", version="2.10")
SERVER_GROUPS = Collection(Api.COMPUTE, "/os-server-groups", "server_group", "server_groups", version="2.15")
