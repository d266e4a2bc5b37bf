"""Asks, while a plan is made, what its changes would lose that cannot be had back."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial

from hearth.engine.model.record import Policy, Record, Stage
from hearth.engine.model.report import Action
from hearth.engine.plan.items import PlanItem
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session
from hearth.resources.base import ResourceType
from hearth.resources.catalog import find_type
from hearth.resources.schema import Props


def loss_checks(
    session: Session, steps: Iterable[PlanItem], obsolete: Iterable[Record]
) -> Iterator[tuple[Subject, Callable[[], Awaitable[None]]]]:
    """The answers go to `session.losses`."""
    session.losses = {}
    fates: dict[Record, Props | None] = dict.fromkeys(obsolete)
    for step in steps:
        if (record := step.decision.record) and step.decision.action is not Action.KEEP:
            fates[record] = None if step.decision.action is Action.REPLACE else step.want.props
    for record, wanted in fates.items():
        declared = find_type(record.type)
        in_service = record.was_ready and record.state not in (Stage.DELETING, Stage.SETTLING)
        can_tell = declared and type(declared).loss is not ResourceType.loss
        if in_service and can_tell and record.policy is not Policy.EXTERNAL:
            subject = Subject(record.path, record.type, topic=f"loss {record.id}")
            yield subject, partial(_ask, session, record, wanted)


async def _ask(session: Session, record: Record, wanted: Props | None) -> None:
    ctx = await session.enter(record)
    if loss := await ctx.type.loss(ctx, wanted):
        session.losses[record.id, wanted is None] = loss
