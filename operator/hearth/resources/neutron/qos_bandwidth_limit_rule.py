"""A bandwidth limit. A policy has at most one for each direction, which is what it is known by."""

from collections.abc import Iterable, Sequence

from hearth.cloud.errors import Unavailable
from hearth.cloud.services.neutron import QOS_POLICIES
from hearth.resources.api import Api, Blocked, Collection, Context, Json, Props, Reason, integer, string
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.spelling import empty_is_unset
from hearth.resources.neutron import common, extensions
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension


class QoSBandwidthLimitRule(KeyedType, NeutronType):
    name = "OS::Neutron::QoSBandwidthLimitRule"
    summary = "Limits the bandwidth of the ports under a QoS policy. Needs an admin."
    needs = [extensions.QOS]
    properties = {
        "policy": string("Its QoS policy.", required=True, refers="qos_policy"),
        "max_kbps": integer("The limit, in kilobits a second.", required=True, minimum=0, update=True),
        "max_burst_kbps": integer(
            "The burst allowed above it, in kilobits.", default=0, minimum=0, update=True
        ),
        "direction": string(
            "The direction, as a port sees it.",
            default="egress",
            allowed=("egress", "ingress"),
            update=True,
            needs=[extension("qos-bw-limit-direction")],
        ),
        "tenant_id": string("The project that owns it, which must be its policy's.", spelling=empty_is_unset),
    }
    apart = ("policy", "tenant_id")  # Neutron refuses a project for a rule
    key = ("direction",)

    def objects(self, ctx: Context) -> Collection:
        path = QOS_POLICIES.at(ctx.props["policy"], "bandwidth_limit_rules")
        return Collection(Api.NETWORK, path, "bandwidth_limit_rule", "bandwidth_limit_rules")

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"bandwidth-limit:{props['policy']}:{props['direction']}"

    async def prepare(self, ctx: Context) -> None:
        project = ctx.props.get("tenant_id")
        policy = await QOS_POLICIES.read(ctx.cloud, ctx.props["policy"]) if project else None
        if policy and (owner := common.project_of(policy)) != project:
            message = f"Property tenant_id must be {owner}: a rule belongs to the project of its policy."
            raise Blocked(Reason.REJECTED, message)
        await super().prepare(ctx)

    async def matching(self, ctx: Context, key: Json) -> Sequence[Json]:
        return [rule for rule in await _limits(ctx) if rule.get("direction", "egress") == key["direction"]]

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        return next((rule for rule in await _limits(ctx) if rule["id"] == ctx.id), None)

    async def delete(self, ctx: Context) -> None:
        try:
            await super().delete(ctx)
        except Unavailable as error:  # when the policy is gone, the 404 names that instead
            if error.status != 404 or await self.read(ctx):
                raise


async def _limits(ctx: Context) -> list[Json]:
    policy = await QOS_POLICIES.read(ctx.cloud, ctx.props["policy"]) or {}
    return [rule for rule in policy.get("rules", ()) if rule["type"] == "bandwidth_limit"]
