"""OS::Heat::TestResource. The file has another name so that no tool takes it for a test."""

from contextlib import suppress
from typing import Any

from hearth.cloud.errors import CloudError
from hearth.cloud.wire import Api
from hearth.resources.api import Context, Failed, Json, LedgerType, Waiting
from hearth.resources.core.schema import Attribute, Effect, Props, boolean, mapping, number, string
from hearth.resources.heat.pauses import forget_pauses, pause

_SERVICES = {
    api.project.lower(): api for api in (Api.COMPUTE, Api.NETWORK, Api.VOLUME, Api.IMAGE, Api.IDENTITY)
}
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
        "client_name": string(
            "A service to put load on during each action, such as nova.",
            default="",
            allowed=("", *_SERVICES),
            update=True,
        ),
        "entity_name": string(
            "What to list there, such as servers.", default="", pattern=r"[\w-]*", update=True
        ),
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
        await _act(ctx, "create")

    async def update(self, ctx: Context, found: Json) -> None:
        if "value" in ctx.changed:
            await _act(ctx, "update")
        elif ctx.props["fail"]:
            raise Failed(_ASKED)
        forget_pauses(ctx)

    async def delete(self, ctx: Context) -> None:
        await _act(ctx, "delete")

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        return ctx.props.get("value") if name == "output" else None


async def _act(ctx: Context, action: str) -> None:
    if (api := _SERVICES.get(ctx.props.get("client_name", ""))) and ctx.props.get("entity_name"):
        with suppress(CloudError):  # the load is all that is wanted
            await (await ctx.login()).service(api).get(f"/{ctx.props['entity_name']}")
    seconds = ctx.props.get("action_wait_secs", {}).get(action, ctx.props["wait_secs"])
    if seconds < 0:
        raise Waiting(f"The template asks that its {action} never ends.")
    if action != "delete":
        seconds += max(ctx.props["constraint_prop_secs"], 0) + max(ctx.props["attr_wait_secs"], 0)
    pause(ctx, action, seconds)
    if ctx.props["fail"] and action != "delete":
        raise Failed(_ASKED)
