"""Holds back what depends on it until its handle has had enough signals.

A timeout or a failure is a blocker and not an end: a late signal still counts, one with a failed signal's id
takes its place, and a new spec starts afresh.
"""

import json
from typing import Any, ClassVar

from hearth.resources.api import Blocked, Context, Json, Reason, Waiting
from hearth.resources.catalog import find_type
from hearth.resources.core.base import SHOW, LedgerType, Signals
from hearth.resources.core.schema import Attribute, Props, integer, number, string
from hearth.resources.signals.handles import FAILURE, RECEIVED, REFUSED, SUCCESS, SWIFT_URL, HandleType

_LONGEST_WAIT = 43200
_TIMEOUT = "Seconds after which the Stack is stuck, if the signals have not all come."
_COUNT = integer("How many signals of success, each with its own id.", default=1, minimum=1, update=True)
_DATA = "JSON text with each signal's data, by its id."


class WaitCondition(LedgerType):
    name = "OS::Heat::WaitCondition"
    summary = "Waits for signals from servers."
    spelt: ClassVar[tuple[str, str, str]] = "handle", "timeout", "count"
    properties = {
        "handle": string("The handle that takes the signals.", required=True),
        "timeout": number(_TIMEOUT, required=True, minimum=1, maximum=_LONGEST_WAIT),
        "count": _COUNT,
    }
    attributes = {"data": Attribute(_DATA, follows=("count",))}

    def signals(self, props: Props) -> Signals:
        return Signals.RELAYED

    def about(self, props: Props) -> str:
        return str(props.get(self.spelt[0], ""))

    async def finish(self, ctx: Context, found: Json) -> None:
        timeout, count = (ctx.props[name] for name in self.spelt[1:])
        handle = self._handle(ctx)
        if isinstance(kind := find_type(handle.type_name), HandleType) and await kind.collect(handle):
            await handle.save()
        received = handle.data[RECEIVED]
        for signal_id, signal in received.items():
            if signal["status"] == FAILURE and signal["during"] == ctx.revision:
                message = f"Signal {signal_id} to {handle.path} reports failure: {signal['reason']}"
                raise Blocked(Reason.RESOURCE_ERROR, message)
        if (successes := sum(signal["status"] == SUCCESS for signal in received.values())) >= count:
            return
        if ctx.data.get("during") != ctx.revision:
            ctx.data.update(during=ctx.revision, started=ctx.now())
        tally = f"{successes} of {count} signals have reached {handle.path}"
        refused = f" An upload was not counted. {handle.data[REFUSED]}" if REFUSED in handle.data else ""
        if (left := ctx.data["started"] + timeout - ctx.now()) > 0:
            raise Waiting(
                f"{tally}.{refused}", after=None if SWIFT_URL in handle.data else left, expected=True
            )
        raise Blocked(
            Reason.TIMED_OUT, f"Only {tally} in {timeout:g} s. A late signal still counts.{refused}"
        )

    async def update(self, ctx: Context, found: Json) -> None:
        await self.finish(ctx, found)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        received = self._handle(ctx).data[RECEIVED]
        return None if name == SHOW else json.dumps({key: signal["data"] for key, signal in received.items()})

    def _handle(self, ctx: Context) -> Context:
        handle = ctx.sibling(self.about(ctx.props))
        handle = handle and (handle.owner or handle)
        if handle is None or RECEIVED not in handle.data:
            message = f"Property {self.spelt[0]} must name a wait condition handle of this Stack."
            raise Blocked(Reason.INVALID_TEMPLATE, message)
        return handle


class CfnWaitCondition(WaitCondition):
    name = "AWS::CloudFormation::WaitCondition"
    spelt = "Handle", "Timeout", "Count"
    properties = {
        "Handle": string("The URL of the handle that takes the signals.", required=True),
        "Timeout": integer(_TIMEOUT, required=True, minimum=1, maximum=_LONGEST_WAIT),
        "Count": _COUNT,
    }
    attributes = {"Data": Attribute(_DATA, follows=("Count",))}
