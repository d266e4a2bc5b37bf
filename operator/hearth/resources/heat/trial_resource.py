"""OS::Heat::TestResource. The file has another name so that no tool takes it for a test."""

from typing import Any

from hearth.resources.api import Context, Failed, Json, LedgerType, Waiting
from hearth.resources.core.schema import Attribute, Effect, Props, boolean, mapping, number, string
from hearth.resources.heat.pauses import forget_pauses, pause

_LOAD_TEST = "it only puts load on Heat's own engine; remove it"
_ACTIONS = ("create", "update", "delete")
_ASKED = "It failed, as its property fail asks."


class TrialResource(LedgerType):
    name = "OS::Heat::TestResource"
    summary = "Holds a value, and is slow or fails on request: for trying out templates and tools."
    properties = {
        "value": string("The value.", default="test_string", update=True),
        "update_replace": boolean("A new value replaces the resource.", default=False, update=True),
        "update_replace_value": string("Any text. A change replaces the resource."),
        "fail": boolean("Makes a create or an update fail.", default=False, update=True),
        "wait_secs": number("Seconds that each action takes. With -1 it never ends.", default=0, update=True),
        "action_wait_secs": mapping(
            "Overrides wait_secs for single actions.",
            {action: number(f"Seconds that it takes to {action}.") for action in _ACTIONS},
            update=True,
        ),
        "attr_wait_secs": number("Seconds more until a new value can be read.", default=0, update=True),
        "constraint_prop_secs": number("Seconds more for checking a new value.", default=0, update=True),
        "client_name": string("", default="", update=True, unsupported=_LOAD_TEST),
        "entity_name": string("", default="", update=True, unsupported=_LOAD_TEST),
    }
    attributes = {"output": Attribute("The value.", follows=("value",))}

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        if name == "value" and new["update_replace"]:
            return Effect.REPLACE
        return super().effect(name, old, new)

    async def create(self, ctx: Context) -> Json:
        forget_pauses(ctx)
        return {"id": ctx.generated_name}

    async def finish(self, ctx: Context, found: Json) -> None:
        _act(ctx, "create")

    async def update(self, ctx: Context, found: Json) -> None:
        if "value" in ctx.changed:
            _act(ctx, "update")
        elif ctx.props["fail"]:
            raise Failed(_ASKED)
        forget_pauses(ctx)

    async def delete(self, ctx: Context) -> None:
        _act(ctx, "delete")

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        return ctx.props.get("value") if name == "output" else None


def _act(ctx: Context, action: str) -> None:
    seconds = ctx.props.get("action_wait_secs", {}).get(action, ctx.props["wait_secs"])
    if seconds < 0:
        raise Waiting(f"The template asks that its {action} never ends.")
    if action != "delete":
        seconds += max(ctx.props["constraint_prop_secs"], 0) + max(ctx.props["attr_wait_secs"], 0)
    pause(ctx, action, seconds)
    if ctx.props["fail"] and action != "delete":
        raise Failed(_ASKED)
