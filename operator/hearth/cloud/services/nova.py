"""Nova. Of its objects, only servers can carry a marker."""

from contextlib import suppress

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.errors import CloudError, Unavailable
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Json, Query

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

SHOWS_DOWN_CELLS = "2.69"


def is_partial(server: Json) -> bool:
    """Whether it is only what Nova knows of a server while that server's cell is down."""
    return server.get("status") == "UNKNOWN" and "tags" not in server


class _Servers(Collection):
    """A server whose cell is down is neither gone nor without its marker. It cannot be read."""

    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        try:
            return await super().get(cloud, object_id)
        except Unavailable as error:
            shown: Json = {}
            if error.status == 500 and not error.retry_after:  # not an outage, and it names no cause
                with suppress(CloudError):
                    shown = await cloud.compute.get(self.at(object_id), version=SHOWS_DOWN_CELLS)
            if shown:
                self._unwrap(shown)
            raise

    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        return [server for server in await super().list(cloud, query) if not is_partial(server)]

    def _unwrap(self, reply: Json) -> Json:
        if is_partial(server := super()._unwrap(reply)):
            raise Unavailable(self.api, f"the cell that holds server {server['id']} is down")
        return server


# 2.52 is the first version that takes tags in a create.
SERVERS = _Servers(Api.COMPUTE, "/servers", "server", "servers", "tags", "2.52", "/detail")
FLAVORS = Collection(Api.COMPUTE, "/flavors", "flavor", "flavors", list_suffix="/detail")
KEYPAIRS = Collection(Api.COMPUTE, "/os-keypairs", "keypair", "keypairs", version="2.10")
SERVER_GROUPS = Collection(Api.COMPUTE, "/os-server-groups", "server_group", "server_groups", version="2.15")
AGGREGATES = Collection(Api.COMPUTE, "/os-aggregates", "aggregate", "aggregates", version="2.41")
