from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from hearth.cloud.client import Cloud
from hearth.cloud.errors import NotSent
from hearth.cloud.services.neutron import SUBNETS
from hearth.cloud.services.octavia import FLAVORS_FEATURE, LOAD_BALANCERS, ZONES
from hearth.resources.api import (
    Attribute,
    Blocked,
    CloudError,
    Context,
    Hold,
    Holder,
    InUse,
    Json,
    Props,
    Reason,
    Refused,
    string,
)
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.fields import canonical
from hearth.resources.core.outcomes import Botched
from hearth.resources.core.schema import known
from hearth.resources.core.spelling import empty_is_unset
from hearth.resources.neutron import common, holders, public
from hearth.resources.octavia import base, family, vip_ports
from hearth.resources.octavia.objects import STATUS
from hearth.resources.octavia.turns import Turns

# How Octavia passes on a provider's conflict, failure and refusal.
_FROM_PROVIDER = (409, 500, 501)
_FORMER_PORT = "former_port"


class LoadBalancer(base.OctaviaType):
    name = "OS::Octavia::LoadBalancer"
    summary = "A load balancer: an address on a subnet, at which its listeners take traffic."
    collection = LOAD_BALANCERS
    kind = "load_balancer"
    quota = "load_balancer"
    properties = {
        **base.COMMON,
        "vip_subnet": string("The subnet of its address.", required=True, refers="subnet"),
        "vip_address": string("Its address. By default a free one.", format="ip_addr"),
        "provider": string("The driver that implements it, such as amphora or ovn.", spelling=empty_is_unset),
        "flavor": string("Its Octavia flavor.", refers="load_balancer_flavor", needs=[FLAVORS_FEATURE]),
        "availability_zone": string(
            "Its Octavia availability zone.", needs=base.since("2.14"), spelling=empty_is_unset
        ),
        "tenant_id": string("The project to own it. Only an admin can name another.", refers="project"),
    }
    attributes = {
        "vip_address": Attribute("Its address."),
        "vip_port_id": Attribute("The id of the port that has the address, for a floating IP."),
        "vip_subnet_id": Attribute("The id of the address's subnet.", follows=("vip_subnet",)),
        "flavor_id": Attribute("The id of its flavor.", follows=("flavor",)),
        "pools": Attribute("Its pools, each a map with an id."),
    }

    def exclusive(self, props: Props) -> Iterable[str]:
        if address := props.get("vip_address"):
            yield f"vip:{props['vip_subnet']}:{canonical(address)}"

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        if wanted or not (found := await self.read(ctx)) or not found.get("vip_address"):
            return ""
        return public.as_loss(await public.public_among(ctx, found["vip_network_id"], [found["vip_address"]]))

    async def check_ahead(self, cloud: Cloud, props: Props) -> None:
        if zone := known(props, "availability_zone"):
            with suppress(CloudError):
                if not any(each["name"] == zone and each["enabled"] for each in await ZONES.list(cloud)):
                    raise Blocked(Reason.REJECTED, f"Octavia offers no availability zone {zone}.")

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        if holder.type == "port" and (subnet := await SUBNETS.read(ctx.cloud, ctx.props["vip_subnet"])):
            asked = [{"ip_address": ctx.props["vip_address"]}]
            return Hold(next(iter(common.address_exclusives(subnet["network_id"], asked))), for_good=True)
        return holders.hold_of(holder, f"{self.kind}:{ctx.id}")

    def renewed(self, ctx: Context, found: Json) -> Mapping[str, str]:
        return {ctx.data[_FORMER_PORT]: found["vip_port_id"]} if _FORMER_PORT in ctx.data else {}

    async def turns(self, ctx: Context) -> Turns:
        return Turns.of(ctx, ctx.id)

    async def prepare(self, ctx: Context) -> None:
        await super().prepare(ctx)
        rivals = await holders.at_address(ctx, ctx.props["vip_subnet"], ctx.props.get("vip_address"))
        # Octavia's refusal would look like one by its provider.
        if own := [each for each in rivals if ctx.sibling(each.id) or ctx.sibling((each.behind or each).id)]:
            raise InUse(own)
        await vip_ports.note_present(ctx)

    async def create(self, ctx: Context) -> Json:
        try:
            made = await super().create(ctx)
        except Blocked:
            vip_ports.forget(ctx)
            raise
        except CloudError as error:
            if error.status in _FROM_PROVIDER:
                if await vip_ports.may_be_left(ctx) and isinstance(error, Refused):
                    raise Botched(Reason.REJECTED, str(error)) from error
            elif isinstance(error, Refused | NotSent):
                vip_ports.forget(ctx)
            raise
        vip_ports.forget(ctx)
        return made

    async def find(self, ctx: Context) -> Sequence[Json]:
        if found := await super().find(ctx):
            vip_ports.forget(ctx)
        await vip_ports.remove_left(ctx)
        return found

    async def delete(self, ctx: Context) -> None:
        if (found := await self.read(ctx)) is None:
            return
        await self.require_rest(ctx, found)
        # In ERROR the children can go only all at once, so the engine must hear of every one.
        children = (
            await family.descendants(ctx, found) if found[STATUS] == "ERROR" else family.below_balancer(found)
        )
        if floating := await family.addresses(ctx, found):
            ctx.data[_FORMER_PORT] = found["vip_port_id"]
            await ctx.save()
        if children or floating:
            raise InUse([*children, *floating])
        attempts = Attempts(ctx, "delete")
        message = "Octavia accepts the delete, and then reports ERROR. Its provider's log says why."
        attempts.block_if_failing(message)
        # Not a cascade, so that Octavia refuses if anything was added since the look above.
        with (await self.turns(ctx)).changing():
            await self.objects(ctx).delete(ctx.cloud, ctx.id)
        attempts.sent("Octavia is deleting it.")
