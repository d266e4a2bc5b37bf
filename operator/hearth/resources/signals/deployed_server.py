from collections.abc import Iterable, Mapping
from typing import Any

from hearth.resources.api import Attribute, Context, Fault, Json, Props, mapping, string
from hearth.resources.core.base import LedgerType, Part, Signals
from hearth.resources.core.context import Peer, Peers
from hearth.resources.signals import polling
from hearth.template.data.values import UNKNOWN, is_known


class DeployedServer(LedgerType):
    name = "OS::Heat::DeployedServer"
    summary = "Stands for a machine that runs elsewhere, so that it can take deployments."
    properties = {
        "name": string("Its name. By default a generated one.", update=True),
        "metadata": mapping(
            "Keys and values for the machine.",
            update=True,
            unsupported="nothing reads it, so put them in the resource's own metadata section",
        ),
        **polling.PROPERTIES,
    }
    attributes = {
        "name": Attribute("Its name."),
        "os_collect_config": Attribute(
            "The settings to give the machine's agent.", follows=tuple(polling.PROPERTIES), secret=True
        ),
    }
    name_limit = 53
    reads_metadata = True

    def check(self, props: Props) -> Iterable[Fault]:
        return polling.check(props)

    def signals(self, props: Props) -> Signals:
        return Signals.OPTIONAL if self.relays(props) else Signals.REQUIRED

    def relays(self, props: Props) -> bool:
        return polling.uses_swift(props) or not is_known(props.get(polling.TRANSPORT))

    def parts(self, props: Props) -> Mapping[str, Part]:
        return polling.parts(props, optional=False)

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        return polling.waits_for(props, peers)

    def foresee(self, props: Props, attribute: str) -> Any:
        return (props.get("name") or UNKNOWN) if attribute == "name" else UNKNOWN

    def document(self, ctx: Context) -> Json:
        return polling.document(ctx)

    async def finish(self, ctx: Context, found: Json) -> None:
        await polling.publish(ctx)

    async def update(self, ctx: Context, found: Json) -> None:
        await polling.update(ctx)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name == "os_collect_config":
            return await polling.agent_settings(ctx)
        called = ctx.props.get("name") or ctx.generated_name
        return called if name == "name" else {"id": ctx.id, "name": called}
