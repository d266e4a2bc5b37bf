"""What QoS rules share. A policy has one of each kind for each direction, which is what it is known by."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from hearth.cloud.errors import Unavailable
from hearth.cloud.services.neutron import QOS_POLICIES
from hearth.resources.api import Api, Blocked, Collection, Context, Json, Props, Reason, string
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.spelling import empty_is_unset
from hearth.resources.neutron import common
from hearth.resources.neutron.base import NeutronType

POLICY = string("Its QoS policy.", required=True, refers="qos_policy")
TENANT_ID = string("The project that owns it, which must be its policy's.", spelling=empty_is_unset)
DIRECTION = string(
    "The direction, as a port sees it.", default="egress", allowed=("egress", "ingress"), update=True
)


class QoSRule(KeyedType, NeutronType):
    needs_admin = True
    rule_type: ClassVar[str]
    """As a policy lists it."""
    apart = ("policy", "tenant_id")  # Neutron refuses a project for a rule
    key: ClassVar[Sequence[str]] = ("direction",)

    def objects(self, ctx: Context) -> Collection:
        one, many = f"{self.rule_type}_rule", f"{self.rule_type}_rules"
        return Collection(Api.NETWORK, QOS_POLICIES.at(ctx.props["policy"], many), one, many)

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"{self.rule_type.replace('_', '-')}:{props['policy']}:{props.get('direction', '')}"

    async def prepare(self, ctx: Context) -> None:
        project = ctx.props.get("tenant_id")
        policy = await QOS_POLICIES.read(ctx.cloud, ctx.props["policy"]) if project else None
        if policy and (owner := common.project_of(policy)) != project:
            message = f"Property tenant_id must be {owner}: a rule belongs to the project of its policy."
            raise Blocked(Reason.REJECTED, message)
        await super().prepare(ctx)

    async def matching(self, ctx: Context, key: Json) -> Sequence[Json]:
        return [
            rule for rule in await self._rules(ctx) if key.items() <= ({"direction": "egress"} | rule).items()
        ]

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        return next((rule for rule in await self._rules(ctx) if rule["id"] == ctx.id), None)

    async def delete(self, ctx: Context) -> None:
        try:
            await super().delete(ctx)
        except Unavailable as error:  # when the policy is gone, the 404 names that instead
            if error.status != 404 or await self.read(ctx):
                raise

    async def _rules(self, ctx: Context) -> list[Json]:
        policy = await QOS_POLICIES.read(ctx.cloud, ctx.props["policy"]) or {}
        return [rule for rule in policy.get("rules", ()) if rule["type"] == self.rule_type]
