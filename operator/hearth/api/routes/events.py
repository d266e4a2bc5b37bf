"""The events of a stack, or of one of its resources."""

from hearth.api.access.call import Call, Route
from hearth.api.errors import not_found
from hearth.api.reading import finding, pages
from hearth.api.reading.events import happenings
from hearth.api.reading.finding import STACK
from hearth.api.reading.states import State
from hearth.cloud.wire import Json


async def index(call: Call) -> Json:
    depth, resource = call.number("nested_depth") or 0, call.http.match_info.get("resource")
    found = await happenings(await finding.addressed(call), depth)
    marker, descending = call.http.query.get("marker", ""), pages.is_descending(call)
    is_marked = bool(found) and marker[:-12] == found[0].id[:-12]
    listed = []
    for each in reversed(found) if descending else found:
        state = State(each.entry.state)
        is_beyond = not is_marked or (each.id < marker if descending else each.id > marker)
        named = {"resource_name": each.name, "resource_type": each.type}
        if (
            is_beyond
            and resource in (None, each.name)
            and pages.is_wanted(call, resource_action=state.action, resource_status=state.status, **named)
        ):
            listed.append(each)
    return {"events": [each.shown(with_root=bool(depth)) for each in listed[: call.number("limit")]]}


async def show(call: Call) -> Json:
    for each in await happenings(await finding.addressed(call), 0):
        if (each.id, each.name) == (call["event"], call["resource"]):
            return {
                "event": each.shown(with_root=False) | {"resource_type": each.type, "resource_properties": {}}
            }
    raise not_found("event", call["event"])


ROUTES = [
    Route("GET", f"{STACK}/events", index),
    Route("GET", f"{STACK}/resources/{{resource}}/events", index),
    Route("GET", f"{STACK}/resources/{{resource}}/events/{{event}}", show),
]
