"""Asks, while a plan is made, what its changes would lose that cannot be had back."""

from collections.abc import Iterable, Iterator
from functools import partial

from hearth.engine.model.record import Record
from hearth.engine.model.report import Action
from hearth.engine.plan.items import PlanItem
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.waits import Question, Subject
from hearth.resources.core.base import ResourceType
from hearth.resources.core.schema import Props

Losses = dict[tuple[str, bool], str]
"""What a plan would lose, by a record's id and whether its object goes altogether."""


def loss_checks(
    contexts: Contexts, items: Iterable[PlanItem], obsolete: Iterable[Record], losses: Losses
) -> Iterator[Question]:
    """The answers go to `losses`."""
    fates: dict[Record, Props | None] = dict.fromkeys(obsolete)
    for item in items:
        if (record := item.decision.record) and item.decision.action is not Action.KEEP:
            fates[record] = None if item.decision.action is Action.REPLACE else item.want.props
    for record, wanted in fates.items():
        in_service = record.was_ready and not record.is_going
        can_tell = type(record.traits).loss is not ResourceType.loss
        if in_service and can_tell and not record.external:
            subject = Subject(record.path, record.type, topic=f"loss {record.id}", place=record.place)
            yield subject, partial(_ask, contexts, record, wanted, losses)


async def _ask(contexts: Contexts, record: Record, wanted: Props | None, losses: Losses) -> None:
    ctx = await contexts.enter(record)
    if loss := await ctx.type.loss(ctx, wanted):
        losses[record.id, wanted is None] = loss
