"""After a claim. The ledger may come from a backup, and list objects that the Stack has let go since."""

from collections.abc import Callable, Collection
from enum import Enum, auto
from itertools import compress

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


class _Whose(Enum):
    OWN = auto()
    ANOTHERS = auto()
    UNMARKED = auto()
    UNTOLD = auto()
    """It is gone, or looks the same whether or not it has been let go."""


_TOLD = {_Whose.ANOTHERS: "Another Stack has adopted", _Whose.UNMARKED: "The marker has been taken off"}


async def check_claim(session: Session, is_abandoned: Callable[[Record], bool]) -> None:
    """Gives up what is no longer the Stack's, before a cascade or an update can reach it."""
    ledger = session.ledger
    if not ledger.head.claimed:
        return
    listed = [r for r in ledger if r.physical_id and in_cloud(r) and r.policy is not Policy.EXTERNAL]
    listed = [record for record in listed if not is_abandoned(record)]
    if listed:
        await session.persist(_STACK, session.login)
    whose = dict(zip(listed, await together(_look(session, record) for record in listed), strict=True))
    lost = {}
    for record, verdict in whose.items():
        owner = ledger.get(record.owner)
        serves_on = owner and whose.get(owner) is _Whose.OWN and not ledger.head.deleting
        if verdict is _Whose.UNMARKED and serves_on:
            # It is taken back only if a plan keeps its owner, which then gives it its policy again.
            record.needs_marker, record.policy = True, Policy.RETAIN
            ledger.put(record)
        elif verdict in _TOLD:
            lost[record] = _TOLD[verdict]
    links = [r for r in listed if whose[r] is _Whose.UNTOLD and _joins_the_lost(session, r, lost)]
    links = list(compress(links, await together(session.attend(link, _exists) for link in links)))
    # The links go first: after a crash, nothing shows that what they join was once the Stack's.
    for batch in (dict.fromkeys(links, "Leaving with what it joins:"), lost):
        for record, why in batch.items():
            give_up(ledger, record)
            session.tell("LeftToAnother", record, why, warning=True)
        await session.persist(_STACK, ledger.flush)
    ledger.head.claimed = False
    ledger.put_head()


async def _look(session: Session, record: Record) -> _Whose:
    """A keypair has no marker, and may be of another user than the credentials'."""
    return _Whose.UNTOLD if record.user_id else await session.attend(record, _read)


async def _read(ctx: RecordContext) -> _Whose:
    record = ctx.record
    if (found := await ctx.type.read(ctx)) is None:
        return _Whose.UNTOLD
    if is_anothers(ctx, found):
        return _Whose.ANOTHERS
    if marker_of(found):
        return _Whose.UNTOLD if ctx.type.fixed_marker else _Whose.OWN
    if record.state is State.DELETING and record.policy is not Policy.DELETE:
        return _Whose.OWN  # its own removal takes the marker off
    return _Whose.UNMARKED if record.marked else _Whose.UNTOLD


async def _exists(ctx: RecordContext) -> bool:
    return await ctx.type.read(ctx) is not None


def _joins_the_lost(session: Session, record: Record, lost: Collection[Record]) -> bool:
    """Whether it names objects that the Stack had, as an attachment does, and all of those are lost."""
    ids = list[str]()
    map_references(session.type_of(record).properties, record.props, lambda _, value: ids.append(value))
    named = [copies[0] for copies in map(session.ledger.with_id, ids) if copies]
    had = [each for each in named if each.policy is not Policy.EXTERNAL]
    return bool(had) and all(each in lost for each in had)
