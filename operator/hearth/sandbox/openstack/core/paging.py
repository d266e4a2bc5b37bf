"""Lists are cut into pages by `limit` and `marker`, and by the service's own cap."""

from collections.abc import Callable
from urllib.parse import urlencode

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core.call import ApiCall
from hearth.sandbox.openstack.core.checks import integer
from hearth.sandbox.openstack.core.rejections import Rejection
from hearth.sandbox.openstack.core.table import Table

PAGING = frozenset({"limit", "marker", "sort", "sort_key", "sort_dir"})
Order = Callable[[Json], str] | Callable[[Json], int]
_count = integer()


def newest_first(row: Json) -> int:
    return -int(row["_serial"])


def by_id(row: Json) -> str:
    return str(row["id"])


def page_size(call: ApiCall) -> int | None:
    cap = call.world.faults.page_cap or (None if call.api is Api.NETWORK else 1000)
    asked = call.checked(_count, call.param("limit") or (25 if call.api is Api.IMAGE else 0), "limit")
    return min(filter(None, (cap, asked)), default=None)


def cut(call: ApiCall, table: Table, rows: list[Json], order: Order) -> tuple[list[Json], str | None]:
    """One page, and the query string of the next. A full page has a next one, even if that is empty."""
    if marker := call.param("marker"):
        if (last := table.get(marker)) is None:
            status = 404 if call.api in (Api.NETWORK, Api.VOLUME) else 400
            raise Rejection(status, f"marker [{marker}] not found", "MarkerNotFound")
        ordered = sorted([last, *(row for row in rows if row is not last)], key=order)
        rows = ordered[next(at for at, row in enumerate(ordered) if row is last) + 1 :]
    else:
        rows = sorted(rows, key=order)
    size = page_size(call)
    if size is None or len(rows) < size:
        return rows, None
    return rows[:size], urlencode({**call.query, "marker": rows[size - 1]["id"]}, doseq=True)


def from_offset(call: ApiCall, rows: list[Json], order: Order) -> list[Json]:
    """One page of a service that counts rows instead of marking its place."""
    offset = call.checked(_count, call.param("offset") or 0, "offset")
    return sorted(rows, key=order)[offset:][: page_size(call)]


def listing(
    call: ApiCall,
    key: str,
    table: Table,
    rows: list[Json],
    view: Callable[[ApiCall, Json], Json],
    order: Order = newest_first,
) -> Reply:
    page, following = cut(call, table, rows, order)
    body: Json = {key: [view(call, row) for row in page]}
    if following:
        body[f"{key}_links"] = [{"rel": "next", "href": call.world.url(call.api, f"{call.path}?{following}")}]
    return Reply(200, body)
