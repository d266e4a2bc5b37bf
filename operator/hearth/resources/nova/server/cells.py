"""Nova keeps servers in cells. A filtered list leaves out a cell that is down, and gives no sign of that."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from hearth.cloud.errors import Unavailable
from hearth.cloud.services.nova import SERVERS, SHOWS_DOWN_CELLS, is_partial
from hearth.resources.api import (
    Api,
    Blocked,
    Collection,
    Context,
    Feature,
    Json,
    Reason,
    Refused,
    Unsupported,
)
from hearth.resources.core.base import Listing

_FIRST_ASKED = "first_asked"
_CLOCKS_DIFFER_BY = 3600.0
_WITH_DOWN_CELLS = Collection(
    SERVERS.api, SERVERS.path, "server", "servers", "tags", SHOWS_DOWN_CELLS, "/detail"
)


def note_asking(ctx: Context) -> None:
    ctx.data.setdefault(_FIRST_ASKED, int(ctx.now()))


async def require_in_sight(ctx: Context) -> None:
    """Raise if a server that the record's create call made may be in a cell that is down."""
    # The plain list is cheap, and works while Neutron is away. Only the other tells a server's age.
    if not await _out_of_sight(ctx, SERVERS.path):
        return
    since = ctx.data.get(_FIRST_ASKED, 0) - _CLOCKS_DIFFER_BY
    for server in await _out_of_sight(ctx, SERVERS.path + SERVERS.list_suffix):
        if datetime.fromisoformat(server["created"]).timestamp() >= since:
            raise Blocked(
                Reason.SERVICE_UNAVAILABLE,
                f"A cell of Nova is down, and server {server['id']} in it may be the one that an unanswered "
                "create call made.",
                final=False,
            )


async def soft_deleted(listing: Listing) -> Sequence[Json]:
    """They keep their ports and volumes. Only a list of changes shows them."""
    listed = await listing(SERVERS, **{"status": "SOFT_DELETED", "changes-since": "2000-01-01T00:00:00Z"})
    return [each for each in listed if each["status"] == "SOFT_DELETED"]


async def all_servers(listing: Listing) -> Sequence[Json]:
    """Raises rather than leave one out, on a cloud that shows that a cell is down."""
    try:
        listed = await listing(_WITH_DOWN_CELLS)
    except Unsupported:
        return await listing(SERVERS)
    if hidden := next(filter(is_partial, listed), None):
        raise Unavailable(Api.COMPUTE, f"the cell that holds server {hidden['id']} is down")
    return listed


async def _out_of_sight(ctx: Context, path: str) -> list[Json]:
    """Nova puts them first, and only in a list that has no filter or limit."""
    with suppress(Refused):
        if await ctx.cloud.offers(Feature(Api.COMPUTE, SHOWS_DOWN_CELLS)):
            page = await ctx.cloud.compute.get(path, version=SHOWS_DOWN_CELLS)
            return [each for each in page["servers"] if is_partial(each) and not ctx.sibling(each["id"])]
    return []
