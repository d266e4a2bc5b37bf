"""Whether each service answers, which versions it has, and which types and properties it rules out."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any

from hearth.cloud.client import Cloud
from hearth.cloud.errors import CloudError, Forbidden, Lacking, NoSuchService, Unavailable
from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Api, Feature, Request
from hearth.query.doctor.findings import Finding, in_time
from hearth.resources.catalog import all_types
from hearth.resources.core.needs import needs_of
from hearth.resources.core.outcomes import Blocked
from hearth.resources.core.schema import Property
from hearth.template.data.values import UNKNOWN


class State(StrEnum):
    OK = "ok"
    ABSENT = "absent"
    TOO_OLD = "too old"
    FORBIDDEN = "forbidden"
    UNAVAILABLE = "unavailable"


@dataclass
class Gap:
    """A feature that the cloud lacks, with the types and the `TYPE.property` pairs that need it."""

    feature: Feature
    types: list[str] = field(default_factory=list)
    properties: list[str] = field(default_factory=list)


@dataclass
class ServiceHealth:
    """`version` is the newest, and is empty where the service does not say."""

    api: Api
    state: State = State.OK
    url: str = ""
    version: str = ""
    extensions: frozenset[str] | None = None
    gaps: list[Gap] = field(default_factory=list)
    finding: Finding | None = None


async def examine_service(cloud: Cloud, api: Api) -> ServiceHealth:
    health, profile = ServiceHealth(api), profile_of(api)
    try:
        async with in_time(api.label):
            health.url = await cloud.link.transport.locate(api)
            offer = await cloud.offer(api)
            health.version, health.extensions = offer.newest, offer.extensions
            await cloud.require(Feature(api, profile.oldest))
            if profile.probe:
                reply = await cloud.service(api).exchange(Request(api, "GET", profile.probe, {"limit": "1"}))
                if isinstance(reply.body, str):  # a listing may be a bare list
                    raise Unavailable(api, "the reply is not the service's JSON", status=reply.status)
            health.gaps = [gap for gap in _possible_gaps(api) if not await cloud.offers(gap.feature)]
    except (NoSuchService, Lacking) as error:
        too_old = isinstance(error, Lacking)
        health.state = State.TOO_OLD if too_old else State.ABSENT
        types = {name for gap in _possible_gaps(api) for name in gap.types}
        health.gaps = [Gap(Feature(api, profile.oldest if too_old else ""), sorted(types))]
        message = error.needed_by("Hearth") if isinstance(error, Lacking) else str(error)
        advice = "Do without its types, or check region_name and interface in clouds.yaml."
        if too_old:
            advice = "Do without its types until the cloud is upgraded."
        health.finding = Finding(Finding.of(error).reason, message, advice)
    except (CloudError, Blocked) as error:
        health.state = State.FORBIDDEN if isinstance(error, Forbidden) else State.UNAVAILABLE
        health.finding = Finding.of(error)
    return health


@cache
def _possible_gaps(api: Api) -> list[Gap]:
    gaps: dict[Feature, Gap] = {}
    for name, declared in all_types().items():
        anything = {key: _anything(each) for key, each in declared.properties.items()}
        for path, feature in dict.fromkeys(needs_of(declared, anything)):
            if feature.api is api:
                gap = gaps.setdefault(feature, Gap(feature))
                if not path:
                    gap.types.append(name)
                elif name not in gap.types:
                    gap.properties.append(f"{name}.{path}")
    return list(gaps.values())


def _anything(declared: Property) -> Any:
    """A value in which every field is set."""
    if declared.fields:
        return {key: _anything(each) for key, each in declared.fields.items()}
    return [_anything(declared.items)] if declared.items else UNKNOWN
