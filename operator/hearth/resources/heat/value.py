from collections.abc import Iterable
from typing import Any

from hearth.cloud.wire import Json
from hearth.resources.base import LedgerType
from hearth.resources.coercion import Fault, coerce
from hearth.resources.context import Context
from hearth.resources.schema import Attribute, Kind, Property, Props, anything, string
from hearth.template.values import UNKNOWN

_KINDS = {
    "string": Kind.STRING,
    "number": Kind.NUMBER,
    "comma_delimited_list": Kind.LIST,
    "json": Kind.MAP,
    "boolean": Kind.BOOLEAN,
}


class Value(LedgerType):
    name = "OS::Heat::Value"
    summary = "A computed value with a name, for use in several places."
    properties = {
        "value": anything("The value.", required=True, update=True),
        "type": string("The type that the value is converted to.", allowed=tuple(_KINDS), update=True),
    }
    attributes = {"value": Attribute("The value, after conversion.", follows=("value", "type"))}

    def check(self, props: Props) -> Iterable[Fault]:
        return _convert(props)[1]

    def foresee(self, props: Props, attribute: str) -> Any:
        if attribute != "value":
            return None
        return _convert(props)[0].get("value") if isinstance(props.get("type", ""), str) else UNKNOWN

    async def create(self, ctx: Context) -> Json:
        return {"id": ctx.generated_name}


def _convert(props: Props) -> tuple[Props, list[Fault]]:
    declared = Property(_KINDS.get(props.get("type", ""), Kind.ANY), "")
    return coerce({"value": declared}, {"value": props.get("value")}, secret=frozenset({"value"}))
