"""Finds out, before anything is made, that a cloud lacks a service which the template needs."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial

from hearth.cloud.collections import Collection
from hearth.cloud.errors import CloudError, NoSuchService
from hearth.cloud.wire import Api
from hearth.engine.model.report import Action
from hearth.engine.plan.items import PlanItem
from hearth.engine.runtime.waits import Subject
from hearth.engine.session import Session

_OPTIONAL = (Api.VOLUME, Api.LOAD_BALANCER)


def service_checks(
    session: Session, steps: Iterable[PlanItem]
) -> Iterator[tuple[Subject, Callable[[], Awaitable[None]]]]:
    """One question for each optional service that the Stack is about to use for the first time."""
    first: dict[Api, tuple[PlanItem, Collection]] = {}
    used: set[Api] = set()
    for step in steps:
        if (collection := step.want.type.collection) and collection.api in _OPTIONAL:
            if step.decision.record:
                used.add(collection.api)
            elif step.decision.action is Action.CREATE and step.node.certain:
                first.setdefault(collection.api, (step, collection))
    for api, (step, collection) in first.items():
        if api not in used:
            yield (
                Subject(step.want.path, step.want.type.name, topic=api),
                partial(_probe, session, collection),
            )


async def _probe(session: Session, collection: Collection) -> None:
    service = (await session.login()).service(collection.api)
    try:
        await service.get(collection.path, {"limit": "1"})
    except NoSuchService:
        raise
    except CloudError:
        return  # an outage holds up only the resources that meet it
