"""Has a server apply a config. The server's agent polls for it, and signals the outcome."""

from contextlib import suppress
from typing import Any

from hearth.cloud.client import segment
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Context, Handover, HeatResource, Json, NotFound
from hearth.resources.core.base import SHOW, LedgerType, Signals
from hearth.resources.core.context import random_id
from hearth.resources.core.outcomes import Blocked, Reason, Unanswered, Waiting, replace_hint
from hearth.resources.core.schema import Attribute, Props, list_of, mapping, string
from hearth.resources.heat.configs import UNGROUPED, find_config
from hearth.resources.helpers.servers import wake_if_hibernating
from hearth.resources.signals import polling, rounds
from hearth.resources.signals.handles import TRANSPORTS
from hearth.resources.swift import mailbox
from hearth.resources.swift.uploads import UNREADABLE, uploads

SHARED_PROPERTIES = {
    "config": string("The config, which must be one of this Stack's.", update=True),
    "input_values": mapping("Values for the config's inputs.", update=True),
    "actions": list_of(
        "When the config is applied. SUSPEND and RESUME come with the Stack's spec.hibernate.",
        string(allowed=("CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME")),
        default=["CREATE", "UPDATE"],
        update=True,
    ),
    "name": string("A server applies its deployments in the order of their names.", update=True),
    "signal_transport": string(
        "With NO_SIGNAL nothing waits for the server. With TEMP_URL_SIGNAL, one that polls Swift answers "
        "there. Otherwise it signals a URL of the operator's.",
        default="CFN_SIGNAL",
        allowed=TRANSPORTS,
    ),
}
_RERUNS = ("config", "input_values", "actions", "name")
_NOVAS = "OS::Nova::Server"
_ANSWER = "answer_object"
_OUTSIDE = " It must be that of another Stack of the namespace, and poll the operator."
_UNHEARD = ("TEMP_URL_SIGNAL", "NO_SIGNAL")
"""With these transports, the operator takes no answer."""


class SoftwareDeployment(LedgerType):
    name = "OS::Heat::SoftwareDeployment"
    summary = "Applies a config on a server. Each of the config's outputs is an attribute too."
    properties = {
        "server": string(
            "A DeployedServer, or a server whose user_data_format is SOFTWARE_CONFIG. It may be that of "
            "another Stack of the namespace, if it polls and answers the operator.",
            required=True,
        ),
        **SHARED_PROPERTIES,
    }
    attributes = {
        "deploy_stdout": Attribute("The last 64 KiB of the config's standard output.", follows=_RERUNS),
        "deploy_stderr": Attribute("The last 64 KiB of its standard error.", follows=_RERUNS),
        "deploy_status_code": Attribute("Its exit status.", follows=_RERUNS),
    }
    open_attributes = hibernates = True

    def signals(self, props: Props) -> Signals:
        transport = props.get("signal_transport")
        return Signals.RELAYED if transport in _UNHEARD else Signals.REQUIRED

    def about(self, props: Props) -> str:
        return str(props.get("server", ""))

    def signal(self, ctx: Context, body: Json) -> str:
        return rounds.take_answer(ctx, body)

    def content(self, props: Props, config: Any, inputs: Json) -> Any:
        return config or ""

    async def prepare(self, ctx: Context) -> None:
        ctx.data["stack"] = ctx.stack

    async def from_heat(self, resource: HeatResource) -> Handover:
        try:
            found = await resource.get(f"/software_deployments/{segment(resource.id)}")
        except NotFound:  # Heat makes none until one of its actions is due
            return Handover(resource.id)
        return Handover(resource.id, {"outputs": found["software_deployment"].get("output_values") or {}})

    async def adopt(self, ctx: Context, found: Json) -> None:
        await self.prepare(ctx)
        ctx.data["applied"] = True

    async def finish(self, ctx: Context, found: Json) -> None:
        await self._apply(ctx, "CREATE", ctx.props)
        ctx.data["applied"] = True

    async def update(self, ctx: Context, found: Json) -> None:
        before = ctx.earlier[0] if ctx.earlier else ctx.props
        if _starts_afresh(ctx, before):
            if not ctx.data.get("undone"):
                if _has_its_config(ctx, before):
                    await self._apply(ctx, "DELETE", before)
                ctx.data["undone"] = True
            await self._apply(ctx, "CREATE", ctx.props)
        else:
            await self._apply(ctx, "CREATE" if ctx.data.get("undone") else "UPDATE", ctx.props)
        # The same values, given again later, are a new round.
        ctx.data.update(round=None, undone=False)

    async def suspend(self, ctx: Context, found: Json) -> None:
        await self._apply_if_running(ctx, "SUSPEND")

    async def resume(self, ctx: Context, found: Json) -> None:
        await self._apply_if_running(ctx, "RESUME")
        ctx.data["round"] = None  # the next hibernation is a new round

    async def _apply_if_running(self, ctx: Context, action: str) -> None:
        server = _polls(ctx)
        if not (_applies(ctx, action, ctx.props) and (server or ctx.data.get("outside"))):
            return
        if not server or server.type_name == _NOVAS:
            found = await SERVERS.get(await (server or ctx).login(), ctx.props["server"])
            if not found or found["status"] != "ACTIVE":
                return
        await self._apply(ctx, action, ctx.props)

    async def delete(self, ctx: Context) -> None:
        await self._undo(ctx)
        server = _polls(ctx)
        if server and mailbox.of(server) and not ctx.seems_leaving(server.id):
            ctx.data.pop("offer", None)
            await ctx.save()
            with suppress(Blocked):  # a mailbox that is lost, or another's, shows the offer to nobody
                await polling.publish(server)

    async def _undo(self, ctx: Context) -> None:
        """A server that never answered has nothing known to undo."""
        answered = ctx.data.get("applied") or "outputs" in ctx.data
        # An unfinished update may name a config that never came to be.
        props = next((each for each in (ctx.props, *ctx.earlier[::-1]) if _has_its_config(ctx, each)), None)
        server = _polls(ctx)
        is_outside = ctx.data.get("outside")
        if not answered or not props or not _applies(ctx, "DELETE", props) or not (server or is_outside):
            return
        state = ""
        if not server or server.type_name == _NOVAS:
            if (found := await SERVERS.get(await (server or ctx).login(), ctx.props["server"])) is None:
                return
            if server:
                await wake_if_hibernating(ctx, found)
            state = f" It is {found['status']}."
        try:
            await self._apply(ctx, "DELETE", props)
        except Waiting as waiting:
            message = f"{waiting}{state} Abandon the deployment to go on without that."
            raise Unanswered(message) from None

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        outputs = ctx.data.get("outputs", {})
        if name != SHOW:
            return outputs.get(name)
        inputs = ctx.props.get("input_values", {})
        return {
            "id": ctx.id,
            "server_id": ctx.props["server"],
            "input_values": inputs,
            "output_values": outputs,
        }

    async def _apply(self, ctx: Context, action: str, props: Props) -> None:
        if not _has_its_config(ctx, props):
            raise Blocked(Reason.REFERENCE_NOT_FOUND, "Property config must name a config of this Stack.")
        if not _applies(ctx, action, props):
            return
        server, own = _polls(ctx), ctx.sibling(props["server"])
        # Only an answer can show that a server from outside the Stack has heard of it.
        if not server and (ctx.props["signal_transport"] in _UNHEARD or (own and not own.external)):
            why = _why_not(own)
            raise Blocked(Reason.REJECTED, f"Server {props['server']} does not poll for deployments. {why}")
        if not server:
            ctx.data["outside"] = True
        box = mailbox.of(server) if server and ctx.props["signal_transport"] == "TEMP_URL_SIGNAL" else None
        what = [action, props, box.id] if box else [action, props]
        await rounds.begin(ctx, what, lambda: self._offer(ctx, action, props, box))
        if server and mailbox.of(server):
            await ctx.save()  # a guest must not run what a restart would have it run again
            await polling.publish(server)
        if box and rounds.is_open(ctx):
            await _collect_answer(ctx, box)
        if not rounds.has_succeeded(ctx):
            who = server.path if server else f"server {props['server']}"
            raise Waiting(f"Waiting for {who} to apply it ({action}) and answer.{_OUTSIDE * (not server)}")

    async def _offer(self, ctx: Context, action: str, props: Props, box: Context | None) -> Json:
        config = find_config(ctx, props.get("config", ""))
        source, data = (config.props, config.data) if config else ({}, {})
        values = _inputs(ctx, props) | await _own_inputs(ctx, action, box)
        declared = {each["name"]: each for each in source.get("inputs", ())}
        return {
            "name": props.get("name") or (config or ctx).generated_name,
            "group": data.get("group") or UNGROUPED,
            "config": self.content(props, data.get("config"), values),
            "options": source.get("options", {}),
            "outputs": source.get("outputs", []),
            "inputs": [
                {"type": "String", **declared.get(name, {}), "name": name, "value": values[name]}
                for name in values
            ],
        }


def _has_its_config(ctx: Context, props: Props) -> bool:
    return not props.get("config") or find_config(ctx, props["config"]) is not None


def _polls(ctx: Context) -> Context | None:
    server = ctx.sibling(ctx.props["server"])
    return (
        server
        if server and server.type_name in (_NOVAS, "OS::Heat::DeployedServer") and polling.polls(server)
        else None
    )


def _why_not(server: Context | None) -> str:
    if server and server.adopted and server.props.get("user_data_format") == "SOFTWARE_CONFIG":
        hint = replace_hint(server.path, server.id)
        return f"It was recovered or adopted, and knows no URL that works. To give it one, {hint}"
    return (
        "It must be one that this Stack made, with user_data_format SOFTWARE_CONFIG, and with POLL_TEMP_URL "
        "or while the operator had a --signal-url."
    )


async def _collect_answer(ctx: Context, box: Context) -> None:
    async for _, body in uploads(await ctx.login(), box.id, ctx.data[_ANSWER]):
        if body is None:
            raise Blocked(Reason.RESOURCE_ERROR, f"The server's answer cannot be read. {UNREADABLE}")
        rounds.take_answer(ctx, body)


def _applies(ctx: Context, action: str, props: Props) -> bool:
    config = find_config(ctx, props.get("config", ""))
    if config and config.data["group"] == "component":
        return any(action in step["actions"] for step in config.data["config"]["configs"])
    return action in props["actions"]


def _declared(ctx: Context, props: Props) -> list[Json]:
    config = find_config(ctx, props.get("config", ""))
    return list(config.props.get("inputs", ())) if config else []


def _inputs(ctx: Context, props: Props) -> Json:
    defaults = {each["name"]: each.get("default") for each in _declared(ctx, props)}
    return {**defaults, **props.get("input_values", {})}


async def _own_inputs(ctx: Context, action: str, box: Context | None) -> Json:
    inputs = {
        "deploy_server_id": ctx.props["server"],
        "deploy_action": action,
        "deploy_stack_id": ctx.data["stack"],
        "deploy_resource_name": ctx.path.rpartition("/")[2],
        "deploy_signal_transport": "NO_SIGNAL",
    }
    if box:  # each round has an object of its own, so that no older answer passes for its own
        url = await mailbox.url(box, name := f"answer-{random_id(ctx)}", "PUT")
        ctx.data[_ANSWER] = name
        inputs.update(
            deploy_signal_transport="TEMP_URL_SIGNAL", deploy_signal_id=url, deploy_signal_verb="PUT"
        )
    elif ctx.props["signal_transport"] != "NO_SIGNAL":
        inputs.update(
            deploy_signal_transport="CFN_SIGNAL", deploy_signal_id=ctx.signal_url, deploy_signal_verb="POST"
        )
    return inputs


def _starts_afresh(ctx: Context, before: Props) -> bool:
    """An input with `replace_on_change` has changed, so the old values are undone before the new."""
    old, new = _inputs(ctx, before), _inputs(ctx, ctx.props)
    names = [each["name"] for each in _declared(ctx, ctx.props) if each["replace_on_change"]]
    return any(name in old and old[name] != new[name] for name in names)
