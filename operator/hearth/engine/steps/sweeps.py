"""Watches a record in doubt until no create call can land any more, and records each surplus copy."""

import copy
import math
from collections.abc import Awaitable, Callable

from hearth.cloud.wire import Json
from hearth.engine.model.record import CopyOf, Record
from hearth.engine.model.states import Building
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.waits import MayStillLand
from hearth.engine.steps import strays
from hearth.engine.steps.stepper import Stepper

_POLL = 5.0


class Sweeps(Stepper):
    def step(self, remove: Callable[[list[Record]], None]) -> Callable[[RecordContext], Awaitable[None]]:
        """The step of one record's sweep. It gives the surplus copies to `remove`."""
        answering_since = math.inf
        # A Neutron that has just started lists nothing while it loads its policy rules.
        warming_up = min(_POLL, self.contexts.host.settle_time / 4)

        async def look(ctx: RecordContext) -> None:
            nonlocal answering_since
            record, started, since, answering_since = ctx.record, ctx.now(), answering_since, math.inf
            if record.left and not ctx.type.carries_marker:  # whatever has its key now is another's
                record.doubt = None
                return
            async with strays.one_at_a_time(ctx):
                remove([self._surplus(record, found) for found in await strays.of(ctx)])
            answering_since = min(since, started)
            ends = max(record.doubt.until if record.doubt else 0, answering_since + warming_up)
            if started < ends:
                message = "A create call that went unanswered may still land."
                raise MayStillLand(message, after=min(_POLL, max(ends - ctx.now(), 0)), expected=True)
            record.doubt = None

        return look

    def _surplus(self, original: Record, found: Json) -> Record:
        role = CopyOf(original.id)
        record = self.contexts.records.new(original.path, original.type, state=Building(), role=role)
        record.physical_id, record.user_id, record.place = str(found["id"]), original.user_id, original.place
        record.mark, record.marked_by = original.mark, original.marked_by
        sent = original.doubt.sent if original.doubt else None
        record.props, record.secret, record.name = sent or original.props, original.secret, original.name
        record.data, record.needs = copy.deepcopy(original.data), list(original.needs)
        self.ledger.put(record)
        self.events.tell("DuplicateFound", record, "Removing a late second copy of", warning=True)
        return record
