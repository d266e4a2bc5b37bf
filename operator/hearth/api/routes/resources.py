"""A stack's resources: reading them, marking one unhealthy, and signalling one."""

import asyncio
import hashlib
import json
import secrets
import time
from contextlib import suppress
from functools import partial

import msgspec
from aiohttp import web

from hearth.api.access.call import Call, Route, truth
from hearth.api.errors import Fault, bad_request, not_supported
from hearth.api.reading import finding, pages
from hearth.api.reading.finding import STACK
from hearth.api.reading.found import Found
from hearth.api.reading.resources import Member, Resources
from hearth.api.reading.software import offers_for
from hearth.api.reading.states import State, stack_state, unhealthy
from hearth.api.writing import stacks as stored
from hearth.cloud.wire import Json
from hearth.engine.model.record import Record
from hearth.engine.runtime.control import together
from hearth.kube import names
from hearth.kube.leadership.shards import stack_shard
from hearth.kube.objects.stack import Stack
from hearth.kube.signals.listener import Signal
from hearth.query.annotations import annotate, with_hooks_cleared
from hearth.resources.core.outcomes import Reason
from hearth.resources.signals.scaling_policy import ScalingPolicy

RESOURCE = f"{STACK}/resources/{{resource}}"
# Seconds
_TIME_TO_DELIVER, _PAUSE = 20.0, 0.1
_LONGEST_REASON, _MOST_MARKS, _MOST_HOOKS = 255, 200, 200


async def index(call: Call) -> Json:
    found = await finding.addressed(call)
    depth = (
        call.limits.max_nesting
        if call.http.query.get("nested_depth", "").upper() == "MAX"
        else call.number("nested_depth")
    )
    if not call.flag("with_detail"):
        return {"resources": [each for each in await _summaries(found, depth or 0) if _is_wanted(call, each)]}
    resources = await Resources.of(found.root)
    wanted = (
        each for each in resources.below(found, depth or 0) if _is_wanted(call, resources.summary(each))
    )
    return {"resources": await together(map(resources.details, wanted))}


async def _summaries(found: Found, depth: int) -> list[Json]:
    """Clients poll for these, so they are worked out again only when the Stack or its ledger differs."""
    view, known = await found.root.view(), found.root.call.services.resource_lists
    version = view.stack and view.stack.metadata.resource_version
    key = found.url, depth, version, hashlib.sha256(b"".join(view.chunks.values())).digest()
    if (listed := known.get(key)) is None:
        resources = await Resources.of(found.root)
        listed = list(map(resources.summary, resources.below(found, depth)))
        if resources.contents.graph and found.root.api:
            with suppress(ValueError):  # it is too large to keep
                known[key] = listed
    return listed


def _is_wanted(call: Call, shown: Json) -> bool:
    state = State(shown["resource_status"])
    return pages.is_wanted(
        call,
        action=state.action,
        status=state.status,
        name=shown["resource_name"],
        type=shown["resource_type"],
        physical_resource_id=shown["physical_resource_id"],
    )


async def show(call: Call) -> Json:
    resources, member = await _addressed(call)
    return {"resource": await resources.details(member, call.wanted("with_attr"))}


async def metadata(call: Call) -> Json:
    resources, member = await _addressed(call)
    found = await resources.metadata(member)
    if member.record and "os-collect-config" in found and resources.root.api:
        found["deployments"] = await offers_for(call, member.record.physical_id)
    return {"metadata": found}


async def mark(call: Call) -> web.Response:
    """It is replaced by the next update. Heat also finds it by its physical id."""
    found, body = await finding.addressed(call), await call.body()
    stack, _ = found.root.own()
    if "mark_unhealthy" not in body or body.keys() - {"mark_unhealthy", "resource_status_reason"}:
        raise bad_request("The body takes mark_unhealthy, and perhaps resource_status_reason.")
    resources = await Resources.of(found.root)
    by_id = (
        each
        for each in resources.inside(found)
        if each.record and each.record.physical_id == call["resource"]
    )
    member = next(by_id, None) or resources.named(found, call["resource"])
    if stack_state(stack).status == "IN_PROGRESS" or not member.record:
        raise stored.in_progress(found.root.name, "another operation")
    key, reason = (
        f"@{member.record.id}",
        str(body.get("resource_status_reason") or "It was marked unhealthy."),
    )
    entry = {key: reason[:_LONGEST_REASON]} if truth(body["mark_unhealthy"], "mark_unhealthy") else {}

    def marks(now: Stack) -> str:
        if (
            len(others := {other: why for other, why in unhealthy(now).items() if other != key})
            >= _MOST_MARKS
        ):
            raise Fault(
                400, "RequestLimitExceeded", f"{_MOST_MARKS} resources can be marked between two updates."
            )
        return json.dumps(others | entry)

    await annotate(resources.view.cluster, stack, names.UNHEALTHY, marks)
    return web.Response()


async def signal(call: Call) -> web.Response:
    (resources, member), body = await _addressed(call), await call.body()
    stack, _ = resources.root.own()
    if "unset_hook" in body:
        await _clear_hook(resources, stack, member, str(body["unset_hook"]))
    elif not (member.record and member.record.signal_url):
        raise Fault(400, "ResourceActionNotSupported", f"The resource {member.name} takes no signals.")
    elif isinstance(member.record.traits, ScalingPolicy) and stack.spec.hibernate:
        raise not_supported("A stack that is suspended is not scaled.")
    else:
        await _deliver(call, stack, member.record, body)
    return web.Response()


async def _clear_hook(resources: Resources, stack: Stack, member: Member, hook: str) -> None:
    paused = [each for each in resources.view.blockers if each["reason"] == Reason.HOOK_PENDING]
    path = resources.view.redact.path(member.path)
    if not (
        ids := [
            each["id"] for each in paused if each.get("path") == path and each["id"].startswith(f"{hook}.")
        ]
    ):
        raise Fault(
            400, "InvalidBreakPointHook", f"The resource {member.name} has not paused at {hook[:50]}."
        )
    await annotate(resources.view.cluster, stack, names.CONTINUE, partial(with_hooks_cleared, ids))


async def _deliver(call: Call, stack: Stack, record: Record, body: Json) -> None:
    """Through the operator's Lease. The URL in the ledger is for servers, and a tenant can write it."""
    token, shard = record.signal_url.rpartition("/")[2], stack_shard(stack.metadata.labels)
    place = {"namespace": stack.namespace, "stack": stack.name, "record": record.id, "token": token}
    sent = Signal(**place, method="POST", delivery=secrets.token_urlsafe(9), data=msgspec.json.encode(body))
    deadline = time.monotonic() + _TIME_TO_DELIVER
    while (reply := await call.services.relay.send(sent, shard)) is None:
        if time.monotonic() > deadline:
            raise Fault(503, "ServiceUnavailable", "No operator has taken the signal in time.")
        await asyncio.sleep(_PAUSE)
    if reply.status != 200:
        raise Fault(reply.status, "SignalRefused", reply.text or "The signal was refused.")


async def _addressed(call: Call) -> tuple[Resources, Member]:
    found = await finding.addressed(call)
    resources = await Resources.of(found.root)
    return resources, resources.named(found, call["resource"])


ROUTES = [
    Route("GET", f"{STACK}/resources", index),
    Route("GET", RESOURCE, show),
    Route("PATCH", RESOURCE, mark),
    Route("GET", f"{RESOURCE}/metadata", metadata),
    Route("POST", f"{RESOURCE}/signal", signal),
]
