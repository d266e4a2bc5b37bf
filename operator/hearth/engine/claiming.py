"""After a claim. The ledger may come from a backup, and list objects that the Stack has let go since."""

from collections.abc import Callable

from hearth.cloud.markers import marker_of
from hearth.engine.adoption import is_anothers
from hearth.engine.context import RecordContext
from hearth.engine.control import together
from hearth.engine.keeping import give_up
from hearth.engine.record import Policy, Record, State
from hearth.engine.session import Session, in_cloud
from hearth.engine.waits import Subject
from hearth.resources.lookups import map_references

_STACK = Subject()


async def check_claim(session: Session, is_abandoned: Callable[[Record], bool]) -> None:
    """Gives up what is no longer the Stack's, before a cascade or an update can reach it."""
    ledger = session.ledger
    if not ledger.head.claimed:
        return
    own = [r for r in ledger if r.physical_id and in_cloud(r) and r.policy is not Policy.EXTERNAL]
    own = [record for record in own if not is_abandoned(record)]
    if own:
        await session.persist(_STACK, session.login)
    verdicts = await together(session.attend(record, _why_lost) for record in own)
    lost = {record: why for record, why in zip(own, verdicts, strict=True) if why}
    links = [record for record in own if record not in lost and _links_only(session, record, lost)]
    for record, why in (lost | dict.fromkeys(links, "Leaving with what it joins:")).items():
        give_up(ledger, record)
        session.tell("LeftToAnother", record, why, warning=True)
    await session.persist(_STACK, ledger.flush)
    ledger.head.claimed = False
    ledger.put_head()


async def _why_lost(ctx: RecordContext) -> str:
    record, collection = ctx.record, ctx.type.collection
    if (found := await ctx.type.read(ctx)) is None:
        return ""
    if marker_of(found):
        return "Another Stack has adopted" if is_anothers(ctx, found) else ""
    # An adopted object may never have had a marker, and a delete takes some off by itself.
    marked = collection and collection.marked_by and not record.adopted and not record.needs_marker
    in_service = record.was_ready and record.state is not State.DELETING
    return "The marker has been taken off" if marked and in_service else ""


def _links_only(session: Session, record: Record, lost: dict[Record, str]) -> bool:
    """Whether it has no marker to tell by, as an attachment, and all that it names has been lost."""
    declared, ids = session.type_of(record), list[str]()
    map_references(declared.properties, record.props, lambda _, value: ids.append(value))
    named = [copies[0] for copies in map(session.ledger.with_id, ids) if copies]
    unmarked = not (declared.collection and declared.collection.marked_by)
    return unmarked and bool(named) and all(each in lost for each in named)
