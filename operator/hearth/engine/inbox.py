"""Takes signals for a Stack's records, and serves what their guests poll for."""

import copy
import hmac
from collections.abc import Callable

from hearth.cloud.wire import Json
from hearth.engine.ledger.chunks import TooLarge
from hearth.engine.ledger.store import StoreUnavailable
from hearth.engine.model.record import Record
from hearth.engine.plan.renaming import is_on_trial
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.events import Events
from hearth.resources.core.outcomes import SignalRefused

# Seconds. Far longer than a replica holds a signal.
_REMEMBERED_FOR = 180.0


class Inbox:
    """Both calls return only once what they tell is durable, or raise `StoreUnavailable` or `Fenced`."""

    def __init__(self, contexts: Callable[[], Contexts], events: Events) -> None:
        """`contexts` gives those of the present attempt."""
        self._contexts, self._events, self._ledger = contexts, events, contexts().ledger

    def addressee(self, record_id: str, token: str) -> Record | None:
        record = self._ledger.get(record_id)
        secret = record.signal_url.rpartition("/")[2] if record else ""
        return record if secret and hmac.compare_digest(secret.encode(), token.encode()) else None

    async def signal(self, record: Record, body: Json, delivery: str = "") -> str:
        """What came of it. Signals with the same `delivery` id count once. Raises `SignalRefused`."""
        ledger = self._ledger
        ledger.check_writer()
        self._require_settled(record)
        if record not in ledger:
            raise SignalRefused("The resource is gone.")
        repeated = delivery in record.deliveries
        outcome = "The signal is noted." if repeated else self._take(record, body, delivery)
        await ledger.flush()
        for waiting in (record, *ledger.about(record)):
            self._contexts().control.wake(waiting.id)
        if not repeated:
            self._events.say("Signalled", f"{record.path}: {outcome}", record.path)
        return outcome

    async def document(self, record: Record) -> Json | None:
        self._require_settled(record)
        ctx = self._contexts().of(record)
        document = ctx.type.document(ctx)
        # A guest must not run what a restart would have it run again.
        await self._ledger.flush()
        return document

    async def offers(self, server_id: str) -> list[Json]:
        """What this Stack's deployments offer to another Stack's server."""
        if found := [
            each.data["offer"] for each in self._ledger.listening_to(server_id) if "offer" in each.data
        ]:
            await self._ledger.flush()
        return found

    def _require_settled(self, record: Record) -> None:
        """While a record is in two ledgers, a note in either could be lost."""
        head = self._ledger.head
        sealed = any(offer.sealed_for and record.id in offer.paths for offer in head.moves.offers.values())
        if sealed or (record.arrival and not record.arrival.former_path and is_on_trial(head, record)):
            raise StoreUnavailable("The resource is being handed to another Stack.")

    def _take(self, record: Record, body: Json, delivery: str) -> str:
        ledger = self._ledger
        ctx, before = self._contexts().of(record), (copy.deepcopy(record.data), record.deliveries)
        try:
            outcome = self._events.redact(ctx.type.signal(ctx, body))
            if delivery:
                now = ctx.now()
                recent = {key: at for key, at in record.deliveries.items() if at > now - _REMEMBERED_FOR}
                record.deliveries = recent | {delivery: round(now)}
            ledger.put(record)
            if not ledger.has_room(record):
                raise TooLarge
        except (SignalRefused, TooLarge) as error:
            record.data, record.deliveries = before
            ledger.put(record)
            refusal = error if isinstance(error, SignalRefused) else SignalRefused("The ledger is full.")
            raise refusal from None
        return outcome
