"""Filters and pages of a list."""

from hearth.api.access.call import Call, root_url
from hearth.api.errors import bad_request
from hearth.api.reading.found import link
from hearth.cloud.wire import Json


def is_wanted(call: Call, **values: object) -> bool:
    """A filter that is repeated takes any of its values."""
    return all(value in wanted for name, value in values.items() if (wanted := call.wanted(name)))


def is_descending(call: Call) -> bool:
    if (direction := call.http.query.get("sort_dir", "desc").lower()) not in ("asc", "desc"):
        raise bad_request("sort_dir must be asc or desc.")
    return direction == "desc"


def page(call: Call, key: str, items: list[Json]) -> Json:
    """An unknown marker is passed over, as in Heat."""
    marker, limit = call.http.query.get("marker"), call.number("limit")
    start = next((at for at, item in enumerate(items, 1) if item["id"] == marker), 0)
    shown = items[start:][:limit]
    if not (limit and len(shown) == limit):
        return {key: shown}
    following = call.http.rel_url.update_query(marker=shown[-1]["id"])
    return {key: shown, "links": [link(f"{root_url(call.http)}{following}", "next")]}
