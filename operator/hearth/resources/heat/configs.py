"""What all configs have in common: content that other resources find by the config's id.

The record's data holds the content under `config` and its kind under `group`. Any change makes a new config,
so whatever holds the id sees a change too.
"""

from typing import Any

from hearth.resources.api import Blocked, Context, Json, Reason
from hearth.resources.core.base import SHOW, LedgerType
from hearth.resources.core.schema import Props, anything, boolean, list_of, mapping, string
from hearth.template.data.values import UNKNOWN, is_known

UNGROUPED = "Heat::Ungrouped"
_FIELDS = {
    "name": string("Its name.", required=True),
    "description": string("Text for people to read."),
    "type": string(
        "The type of its value.",
        default="String",
        allowed=("String", "Number", "CommaDelimitedList", "Json", "Boolean"),
    ),
}
GROUP = string("The hook on the server that applies it, such as script or ansible.", default=UNGROUPED)
_INPUT = {
    **_FIELDS,
    "default": anything("The value where the deployment gives none."),
    "replace_on_change": boolean("A new value replaces the deployment.", default=False),
}
_OUTPUT = {**_FIELDS, "error_output": boolean("A value here means failure.", default=False)}
DEPLOYED_WITH = {
    "inputs": list_of("The values that a deployment passes in.", mapping(fields=_INPUT)),
    "outputs": list_of("The values that the server reports back.", mapping(fields=_OUTPUT)),
    "options": mapping("Settings for the tool that applies it."),
}


class ConfigType(LedgerType):
    reference_carries_props = True

    def content(self, props: Props) -> Any:
        """UNKNOWN where it takes more than the properties."""
        return UNKNOWN

    def render(self, ctx: Context) -> Any:
        return self.content(ctx.props)

    def group(self, props: Props) -> str:
        return str(props.get("group", UNGROUPED))

    def foresee(self, props: Props, attribute: str) -> Any:
        return self.content(props) if attribute == "config" and is_known(props) else UNKNOWN

    async def prepare(self, ctx: Context) -> None:
        ctx.data.update(config=self.render(ctx), group=self.group(ctx.props))

    async def adopt(self, ctx: Context, found: Json) -> None:
        if ctx.external:
            message = "external_id cannot name a config: configs exist only within the Stack that made them."
            raise Blocked(Reason.REFERENCE_NOT_FOUND, message)
        given = dict(ctx.data)
        await self.prepare(ctx)
        ctx.data.update(given)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name != SHOW:
            return ctx.data["config"]
        return {
            "id": ctx.id,
            "name": ctx.generated_name,
            "group": ctx.data["group"],
            "config": ctx.data["config"],
            "inputs": ctx.props.get("inputs", []),
            "outputs": ctx.props.get("outputs", []),
            "options": ctx.props.get("options", {}),
        }


def find_config(ctx: Context, config_id: str) -> Context | None:
    """The Stack's config that has this id."""
    found = ctx.sibling(config_id)
    return found if found and found.data.keys() >= {"config", "group"} else None
