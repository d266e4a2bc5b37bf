"""Finds out, before anything is changed, that the cloud lacks something which the template needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hearth.cloud.errors import Lacking
from hearth.cloud.wire import Api, Feature
from hearth.engine.model.record import Place
from hearth.engine.model.report import Action
from hearth.engine.plan.items import PlanItem
from hearth.engine.runtime.login import Login
from hearth.engine.runtime.waits import Question
from hearth.resources.catalog import find_type
from hearth.resources.core.base import Part, ResourceType, Signals
from hearth.resources.core.needs import Need, needs_of
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.resources.core.schema import Kind, Property, Props, Schema
from hearth.template.data.values import Unknown


@dataclass
class ServiceChecks:
    """Asks about each feature once, in the name of the first resource that needs it."""

    login: Login
    _asked: set[tuple[Place | None, Feature]] = field(default_factory=set)

    def questions(self, items: Iterable[PlanItem]) -> Iterator[Question]:
        for item in items:
            for name, feature in _new_needs(item, listens=bool(self.login.host.signal_url)):
                if (item.want.place, feature) not in self._asked:
                    self._asked.add((item.want.place, feature))
                    subject = item.want.subject(f"{feature.api} {feature.name}")
                    needer = f"Property {name}" if name else item.want.type.name
                    yield subject, partial(self._require, item.want.place, feature, needer)

    async def _require(self, place: Place | None, feature: Feature, needer: str) -> None:
        try:
            await (await self.login(place)).require(feature)
        except Lacking as lacking:
            raise Blocked(Reason.REJECTED, lacking.needed_by(needer)) from lacking


def all_needs(declared: ResourceType, props: Props) -> Iterator[Need]:
    """Those of its parts too, under the property that calls for each."""
    yield from needs_of(declared, props)
    for part in parts_of(declared, props):
        if not part.optional and (part_type := find_type(part.type)):
            needs = needs_of(part_type, part.props)
            yield from ((part.property, need) for name, need in needs if not _is_looked_up(part_type, name))


def _is_looked_up(declared: ResourceType, name: str) -> bool:
    """The look-up of a name tells whether the cloud has such objects."""
    prop = declared.properties.get(name)
    return bool(prop and (prop.items or prop).refers)


def parts_of(declared: ResourceType, props: Props) -> Iterable[Part]:
    """As far as they can be told while values are unknown."""
    if type(declared).parts is ResourceType.parts:
        return ()
    return declared.parts(as_if_known(declared.properties, props)).values()


def _new_needs(item: PlanItem, *, listens: bool) -> Iterable[Need]:
    """What an object has already is not asked for again, so an old cloud holds up no other change."""
    node, want, decision = item.node, item.want, item.decision
    if item.idle or node.expansion or node.broken or not node.certain or node.definition.external_id:
        return ()
    needs = list(all_needs(want.type, want.props))
    if not listens and want.type.signals(want.props) is Signals.RELAYED:
        needs.append(("", Feature(Api.OBJECT_STORE)))
    if item.adopts or decision.action in (Action.CREATE, Action.REPLACE):
        return needs
    return (need for need in needs if need[0].partition(".")[0] in decision.effects)


def as_if_known(schema: Schema, props: Props) -> Props:
    """With a stand-in for each unknown text, and without the other unknown values."""

    values = {name: _stand_in(schema.get(name), value) for name, value in props.items()}
    return {name: value for name, value in values.items() if value is not None}


def _stand_in(declared: Property | None, value: Any) -> Any:
    if isinstance(value, Unknown):
        return "?" if declared and declared.kind is Kind.STRING else None
    if declared and declared.fields and isinstance(value, dict):
        return as_if_known(declared.fields, value)
    if declared and declared.items and isinstance(value, list):
        return [each for item in value if (each := _stand_in(declared.items, item)) is not None]
    return value
