from collections.abc import Iterable
from typing import Any

from hearth.resources.api import Context, Json, LedgerType
from hearth.resources.core.coercion import Fault, coerce
from hearth.resources.core.schema import Attribute, Kind, Property, Props, anything, string

_KINDS = {
    "string": Kind.STRING,
    "number": Kind.NUMBER,
    "comma_delimited_list": Kind.LIST,
    "json": Kind.MAP,
    "boolean": Kind.BOOLEAN,
}


class ValueType(LedgerType):
    name = "OS::Heat::Value"
    summary = "A computed value with a name, for use in several places."
    properties = {
        "value": anything("The value.", required=True, update=True),
        "type": string("A type that the value must be convertible to.", allowed=tuple(_KINDS), update=True),
    }
    attributes = {"value": Attribute("The value, as it was given.", follows=("value", "type"))}

    def check(self, props: Props) -> Iterable[Fault]:
        declared = Property(_KINDS.get(props.get("type", ""), Kind.ANY), "")
        return coerce({"value": declared}, {"value": props.get("value")}, secret=frozenset({"value"}))[1]

    def foresee(self, props: Props, attribute: str) -> Any:
        return props.get("value") if attribute == "value" else None

    async def create(self, ctx: Context) -> Json:
        return {"id": ctx.generated_name}
