"""Puts the Stack's marker on an object that exists: one that is adopted, or that a person has claimed."""

from collections.abc import Callable
from functools import partial

from hearth.cloud.errors import Refused
from hearth.cloud.markers import marker_of
from hearth.engine.model.record import Policy, Record
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session
from hearth.engine.steps.ownership import WHY_LEFT, Whose, unmarked_blocker
from hearth.resources.outcomes import Blocked, Waiting

_SHORTEST_CONTEST = 2.0
_WRITES_PER_CONTEST = 3


async def mark_adopted(session: Session, record: Record, *, replacing: bool) -> None:
    """The owner goes first, so that two adopters do not share out a server and its ports."""
    parts = [p for p in session.ledger.parts_of(record) if not (replacing and p.policy is Policy.RETAIN)]
    for batch in ([record], parts):
        if unmarked := [each for each in batch if each.needs_marker and not each.vanished]:
            await together(_Contest(session, each).run() for each in unmarked)


class _Contest:
    """No cloud marks an object only if it is unmarked, so two adopters can both write. The last one wins.

    Each therefore waits until a rival that read before its write has had time to write too, and reads again.
    """

    def __init__(self, session: Session, record: Record) -> None:
        self._session = session
        self._record = record
        self._ends_at = 0.0

    async def run(self) -> None:
        await self._session.persist(Subject.of(self._record), self._step)

    async def _step(self) -> None:
        session, record = self._session, self._record
        ctx = await session.enter(record)
        asked = ctx.now()
        if (found := await ctx.type.read(ctx)) is None:
            record.vanished = True
            raise session.control.start_over()
        if (whose := session.ownership.judge(record, found)) is Whose.ANOTHERS:
            session.ownership.leave(record, WHY_LEFT[whose])
        session.control.check()
        if whose is Whose.UNMARKED and not _is_asked_for(session, record):
            raise unmarked_blocker(record)
        if not self._ends_at:
            await ctx.type.mark(ctx, found)
            shortest = min(_SHORTEST_CONTEST, session.host.settle_time / 4)
            self._ends_at = ctx.now() + max(shortest, _WRITES_PER_CONTEST * (ctx.now() - asked))
            found = await ctx.type.read(ctx) or {}
        record.marked |= marker_of(found) == ctx.marker
        if marker_of(found) and not ctx.type.fixed_marker and asked < self._ends_at:
            message = "Making sure that no other Stack adopts it at the same time."
            raise Waiting(message, after=max(self._ends_at - ctx.now(), 0), expected=True)
        record.needs_marker = False
        session.ledger.put(record)


def _is_asked_for(session: Session, record: Record) -> bool:
    """The ledger alone cannot say so: since it was stored, the object may have been marked and released."""
    whole = session.ledger.get(record.owner) or record
    return whole.physical_id in session.adopting or not session.taken_over.isdisjoint((record.id, whole.id))


async def hear_claims(session: Session, is_abandoned: Callable[[Record], bool]) -> None:
    """Mark again each object that a person says is the Stack's."""
    listed = (r for r in session.ledger if session.claims and session.claims.intersection(r.claim_entries))
    claimed = [r for r in listed if r.physical_id and r.policy is not Policy.EXTERNAL and not is_abandoned(r)]
    if claimed:
        await together(session.persist(Subject.of(r), partial(_take_back, session, r)) for r in claimed)


async def _take_back(session: Session, record: Record) -> None:
    ctx = await session.enter(record)
    found = None if record.container else await ctx.type.read(ctx)
    if found and session.ownership.judge(record, found) is Whose.UNMARKED:
        try:
            await ctx.type.mark(ctx, found)
        except (Refused, Blocked):
            if not ctx.stack_deleting:  # one in ERROR, for instance, takes no marker and can still go
                raise
        record.marked, record.needs_marker = marker_of(await ctx.type.read(ctx) or {}) == ctx.marker, False
        session.tell("Claimed", record)
    record.claims_heard += 1
    session.ledger.put(record)
