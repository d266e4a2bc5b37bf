"""Where each simulated service is reached, and which versions it offers."""

from typing import NamedTuple

from hearth.cloud.wire import Api


class Offer(NamedTuple):
    prefix: str
    version: str
    microversions: tuple[int, int, int] | None = None
    """The major version, and the lowest and the highest minor one."""
    prefix_in_catalog: bool = False


OFFERS = {
    Api.IDENTITY: Offer("/v3", "v3.14", prefix_in_catalog=True),
    Api.COMPUTE: Offer("/v2.1", "v2.1", (2, 1, 104), prefix_in_catalog=True),
    Api.NETWORK: Offer("/v2.0", "v2.0"),
    Api.VOLUME: Offer("/v3", "v3.0", (3, 0, 71), prefix_in_catalog=True),
    Api.IMAGE: Offer("/v2", "v2.17"),
    Api.LOAD_BALANCER: Offer("/v2", "v2.28"),
}
