"""Suspending, resuming, checking and cancelling."""

from collections.abc import Mapping
from typing import Any

from aiohttp import web
from msgspec import structs

from hearth.api.access.call import Call, Route
from hearth.api.errors import bad_request, not_supported
from hearth.api.reading import finding
from hearth.api.reading.finding import STACK
from hearth.api.reading.found import Found
from hearth.api.reading.states import stack_state
from hearth.api.writing import stacks as stored
from hearth.cloud.wire import Json
from hearth.kube.objects.api_stacks import new_request

_CANCELS: Mapping[str, Any] = {"cancel_update": "Rollback", "cancel_without_rollback": "Stop"}
_ACTIONS = ("suspend", "resume", "check", *_CANCELS)


async def act(call: Call) -> web.Response:
    found, body = await finding.addressed(call), await call.body()
    if len(body) != 1 or (action := next(iter(body))) not in _ACTIONS:
        raise bad_request(f"The body must have exactly one of {', '.join(_ACTIONS)}.")
    stack, api = found.own()
    if action in _CANCELS:
        state = stack_state(stack).name
        if not api.request or state not in ("UPDATE_IN_PROGRESS", "CREATE_IN_PROGRESS"):
            raise not_supported(f"A stack that is {state} has nothing to cancel.")
        await stored.ask(
            call, stack, structs.replace(api, request=structs.replace(api.request, cancel=_CANCELS[action]))
        )
    else:
        if action == "resume" and not (stack.spec.hibernate or stack_state(stack).action == "RESUME"):
            raise not_supported("The stack is not suspended.")
        if action == "check" and stack.spec.hibernate:
            raise not_supported("A stack that is suspended cannot be checked.")
        spec = {} if action == "check" else {"hibernate": action == "suspend"}
        await begin(call, found, action.upper(), spec)
    return web.Response()


async def require_rest(found: Found, action: str) -> None:
    stack, _ = found.own()
    if (state := stack_state(stack)).status == "IN_PROGRESS" or stack.deleting:
        raise stored.in_progress(found.name, f"its {state.action.lower()}")
    head = (await found.root.view()).head
    # A check of a stack whose change has failed says so, and needs no more.
    is_stopped = action == "CHECK" and head and not head.history.rollback
    if not (head and (head.complete or is_stopped or action in ("RESUME", "RESTORE"))):
        raise not_supported("The stack's last create or update has not succeeded. Update it first.")


async def begin(call: Call, found: Found, action: str, spec: Json) -> None:
    await require_rest(found, action)
    stack, api = found.own()
    await stored.ask(call, stack, structs.replace(api, request=new_request(action)), spec)


ROUTES = [Route("POST", f"{STACK}/actions", act)]
