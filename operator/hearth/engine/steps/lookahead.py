"""Asks the cloud whether a change can work, before anything is taken from an object that serves."""

from collections.abc import Iterable
from contextlib import suppress

from hearth.cloud.client import Cloud
from hearth.cloud.errors import CloudError
from hearth.cloud.wire import Api
from hearth.engine.model.record import Record
from hearth.engine.plan.demands import SIZED_BY, demands, with_parts
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.control import together
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.resources.core.schema import Props
from hearth.resources.helpers.lookups import FINDERS
from hearth.resources.helpers.quotas import Quota, read_quotas

_Object = tuple[ResourceType, Props]


async def look_ahead(contexts: Contexts, record: Record, going: Iterable[Record]) -> None:
    """Raises `Blocked`. The objects that are `going` first leave their quota to it."""
    cloud, declared = await contexts.login(record.place), record.declared
    made = {each.type for each in (record, *contexts.ledger.parts_of(record)) if each.may_exist}
    wanted = () if record.was_ready else with_parts(declared, record.props)
    new = [(each, props) for each, props in wanted if each.quota and each.name not in made]
    freed = [
        each for old in going if old.place == record.place for each in with_parts(old.declared, old.props)
    ]
    await together([declared.check_ahead(cloud, record.props), _check_quota(cloud, new, freed)])


async def _check_quota(cloud: Cloud, new: list[_Object], freed: list[_Object]) -> None:
    with suppress(CloudError):  # a cloud that keeps its quotas to itself tells when it refuses
        needed = demands(await _sized(cloud, new)) - demands(await _sized(cloud, freed))
        apis = dict.fromkeys(each.collection.api for each, _ in new if each.collection and needed)
        await together(_check_service(cloud, api, needed) for api in apis)


async def _check_service(cloud: Cloud, api: Api, needed: dict[str, int]) -> None:
    for quota in await read_quotas(cloud, api):
        if quota.left is not None and needed.get(quota.name, 0) > quota.left:
            raise _shortage(quota, needed[quota.name])


def _shortage(quota: Quota, needed: int) -> Blocked:
    return Blocked(
        Reason.QUOTA_EXCEEDED,
        f"It needs {needed} of {quota.api.project}'s quota '{quota.name}', and {quota.left} of {quota.limit} "
        "are left. The old object goes on serving until there is room for both.",
    )


async def _sized(cloud: Cloud, objects: list[_Object]) -> list[_Object]:
    async def show(props: Props) -> Props:
        given = [key for key in SIZED_BY if props.get(key)]
        return props | {key: await FINDERS[key].collection.get(cloud, props[key]) for key in given}

    return [(declared, await show(props)) for declared, props in objects]
