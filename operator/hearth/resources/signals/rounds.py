"""One round of a deployment: a config is offered to the server, and the server answers.

The guest's agent runs each config id once. So a round's id is made once and kept in the record's data, and a
new round is how something is run again.
"""

import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable

from hearth.resources.api import Blocked, Json, Reason
from hearth.resources.core.context import Context, random_id

STANDARD_OUTPUTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")
_LONGEST_STREAM = 64 * 1024
_QUOTED_FROM_STDERR = 300


def deployments_of(server: Context) -> list[Json]:
    """What a server is offered, in the order in which its agent applies them."""
    return in_order(each.data["offer"] for each in server.followers() if "offer" in each.data)


def in_order(offers: Iterable[Json]) -> list[Json]:
    return sorted(offers, key=lambda offer: (str(offer.get("name")), str(offer.get("id"))))


def is_open(ctx: Context) -> bool:
    return "offer" in ctx.data and "answer" not in ctx.data


async def begin(ctx: Context, what: object, make_offer: Callable[[], Awaitable[Json]]) -> None:
    """Open the round for `what` unless it is the current one."""
    data, key = ctx.data, hashlib.sha256(json.dumps(what, sort_keys=True).encode()).hexdigest()[:16]
    answer = data.get("answer")
    retried = answer and answer["failure"] and ctx.retried_at > answer["at"]
    if data.get("round") != key or retried:
        data.update(round=key, offer={**await make_offer(), "id": random_id(ctx)})
        data.pop("answer", None)
    if ctx.props["signal_transport"] == "NO_SIGNAL":
        data.setdefault("answer", {"failure": "", "at": ctx.now()})


def has_succeeded(ctx: Context) -> bool:
    if failure := ctx.data.get("answer", {}).get("failure"):
        raise Blocked(Reason.RESOURCE_ERROR, f"{failure} `hearth retry` runs it again.")
    return "answer" in ctx.data


def take_answer(ctx: Context, body: Json) -> str:
    if not is_open(ctx):
        return "Ignored: the deployment is not waiting for an answer."
    declared = [output for output in ctx.data["offer"]["outputs"] if output["name"] in body]
    outputs = {output["name"]: body[output["name"]] for output in declared}
    for name in STANDARD_OUTPUTS:
        value = body.get(name)
        outputs[name] = value[-_LONGEST_STREAM:] if isinstance(value, str) else value

    complaints = [
        f"It reports {each['name']}: {body[each['name']]}." for each in declared if each["error_output"]
    ]
    if (code := outputs["deploy_status_code"]) and str(code) != "0":
        stderr = str(outputs["deploy_stderr"] or "").strip()[-_QUOTED_FROM_STDERR:]
        complaints.insert(0, f"It exited with {code} on the server{f', saying: {stderr}' if stderr else ''}.")
    ctx.data["outputs"] = {**ctx.data.get("outputs", {}), **outputs}
    ctx.data["answer"] = {"failure": " ".join(complaints), "at": ctx.now()}
    return "The deployment failed." if complaints else "The deployment succeeded."
