"""After a claim. The ledger may come from a backup, and list objects that the Stack has let go since."""

from collections.abc import Callable
from functools import partial
from itertools import compress

from hearth.engine.model.record import Policy, Record
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.control import together
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session, in_cloud
from hearth.engine.steps.marking import hear_claims
from hearth.engine.steps.ownership import LEFT_AS_LINK, WHY_LEFT, Whose

_STACK = Subject()


async def check_claim(session: Session, is_abandoned: Callable[[Record], bool]) -> None:
    """Hears the claims of single objects, and that of the whole ledger."""
    if session.ledger.head.claimed:
        await _give_up_the_lost(session, is_abandoned)
    await hear_claims(session, is_abandoned)


async def _give_up_the_lost(session: Session, is_abandoned: Callable[[Record], bool]) -> None:
    """An unmarked object is adopted again if the template still has it: that is what the claim says."""
    ledger, ownership = session.ledger, session.ownership
    listed = [r for r in ledger if r.physical_id and in_cloud(r) and r.policy is not Policy.EXTERNAL]
    listed = [record for record in listed if not is_abandoned(record)]
    if listed:
        await session.persist(_STACK, session.login)
    looks = (session.persist(Subject.of(record), partial(ownership.look, record)) for record in listed)
    whose = dict(zip(listed, await together(looks), strict=True))
    lost = {}
    for record, verdict in whose.items():
        owner = ledger.get(record.owner)
        serves_on = owner and whose.get(owner) is Whose.OWN and not ledger.head.deleting
        if verdict is Whose.UNMARKED and serves_on:
            # It is taken back only if a plan keeps its owner, which then gives it its policy again.
            record.needs_marker, record.policy = True, Policy.RETAIN
            ledger.put(record)
            session.taken_over.add(record.id)
        elif verdict in WHY_LEFT:
            lost[record] = WHY_LEFT[verdict]
    links = [r for r in listed if r not in lost and any(map(lost.get, ownership.links.parents(r)))]
    exist = (session.persist(Subject.of(link), partial(_exists, session.context(link))) for link in links)
    links = list(compress(links, await together(exist)))
    # The links go first: after a crash, nothing shows that what they join was once the Stack's.
    for batch in (dict.fromkeys(links, LEFT_AS_LINK), lost):
        for record, why in batch.items():
            record.left, record.reclaimable = True, whose[record] is not Whose.ANOTHERS
            ledger.give_up(record)
            session.tell("LeftToAnother", record, why, warning=True)
        await session.persist(_STACK, ledger.flush)
    ledger.head.claimed = False
    ledger.put_head()


async def _exists(ctx: RecordContext) -> bool:
    return await ctx.type.read(await ctx.session.enter(ctx.record)) is not None
