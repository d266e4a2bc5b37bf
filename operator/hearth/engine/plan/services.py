"""Finds out, before anything is made, that a cloud lacks a service which the template needs."""

from collections.abc import Iterable, Iterator
from functools import partial

from hearth.cloud.collections import Collection
from hearth.cloud.errors import CloudError, NoSuchService
from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Api
from hearth.engine.model.report import Action
from hearth.engine.plan.items import PlanItem
from hearth.engine.runtime.login import Login
from hearth.engine.runtime.waits import Question


def service_checks(login: Login, items: Iterable[PlanItem]) -> Iterator[Question]:
    """One question for each optional service that the Stack is about to use for the first time."""
    first: dict[Api, tuple[PlanItem, Collection]] = {}
    used: set[Api] = set()
    for item in items:
        if (collection := item.want.type.collection) and profile_of(collection.api).optional:
            if item.decision.record:
                used.add(collection.api)
            elif item.decision.action is Action.CREATE and item.node.certain:
                first.setdefault(collection.api, (item, collection))
    for api, (item, collection) in first.items():
        if api not in used:
            yield item.want.subject(api), partial(_probe, login, collection)


async def _probe(login: Login, collection: Collection) -> None:
    service = (await login()).service(collection.api)
    try:
        await service.get(collection.path, {"limit": "1"})
    except NoSuchService:
        raise
    except CloudError:
        return  # an outage holds up only the resources that meet it
