"""How a simulated service joins the cloud from its own folder, without an entry in any shared list."""

from collections.abc import Callable, Sequence

from hearth.cloud.wire import Api
from hearth.sandbox.openstack.core.rejections import WORDINGS, Wording
from hearth.sandbox.openstack.core.versions import OFFERS, Offer
from hearth.sandbox.openstack.core.world import CONTENTS, Contents, World


def simulate(
    api: Api,
    offer: Offer,
    wording: Wording | None = None,
    *,
    listed: Sequence[str] = (),
    unlisted: Sequence[str] = (),
    quotas: Sequence[str] = (),
    seed: Callable[[World], None] = lambda world: None,
) -> None:
    """Call it once, in the module that is named after the service's project.

    `listed` and `unlisted` name its tables in `World`. The inventory has the listed ones, so they are named
    as the lab's kinds are. `seed` adds the rows of a new cloud. Without `wording`, errors look like Nova's.
    """
    OFFERS[api] = offer
    CONTENTS[api] = Contents(listed, unlisted, quotas, seed)
    if wording:
        WORDINGS[api] = wording
