"""What Neutron's and Nova's floating IP associations share.

An association is undone only while it is still the one that was made: the address may have moved on since.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from hearth.cloud.services.neutron import FLOATING_IPS
from hearth.resources.api import Context, Difference, Hold, Holder, Json, LetGo, Props, ResourceType, unmarked
from hearth.resources.catalog import find_type
from hearth.resources.core.holds import details, kind_of
from hearth.resources.neutron import extensions, holders
from hearth.resources.neutron.floating_ip import FloatingIPType, disassociate

EXCLUSIVE = "association:"
"""With a floating IP's id: the right to say where it leads."""
_IN_PLACE = "found_in_place"


class AssociationType(ResourceType):
    needs = [extensions.ROUTERS]
    is_link = True
    address: ClassVar[str]
    """The property that names the floating IP."""
    target: ClassVar[str]
    """The property that names what it is associated with."""

    def target_in(self, props: Props) -> str:
        """Override it where there are several such properties."""
        return self.target

    async def associate(self, ctx: Context) -> Json:
        """Send the call, and return the floating IP."""
        raise NotImplementedError

    async def leads_to(self, ctx: Context, floating_ip: Json, props: Props) -> bool:
        """Whether the floating IP is associated with the target of these properties."""
        raise NotImplementedError

    async def has_pointed(self, ctx: Context, floating_ip: Json, props: Props) -> bool:
        """Whether it is still where these properties once put it."""
        return await self.leads_to(ctx, floating_ip, props)

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"{EXCLUSIVE}{props[self.address]}"

    def letting_go(self, props: Props, hold: str) -> LetGo | None:
        kind = "floating" if hold.startswith(EXCLUSIVE) else kind_of(hold)
        return holders.disassociating(self.target_in(props)).get(kind)

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        return holders.hold_of(holder, "", for_good=True)

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        # One that kept its claim to the address would undo, as it goes, what its successor has done.
        if details(wanted, "association") and not ctx.earlier:
            return False
        await self.delete(ctx)
        return True

    async def prepare(self, ctx: Context) -> None:
        """One that someone else had made between their own objects is theirs still after the delete."""
        ends = [ctx.props[self.address], ctx.props[self.target_in(ctx.props)]]
        if _IN_PLACE not in ctx.data and not any(map(ctx.owns, ends)):
            ctx.data[_IN_PLACE] = ends if await self.find(ctx) else []

    async def create(self, ctx: Context) -> Json:
        return self._shown(ctx, await self.associate(ctx))

    async def find(self, ctx: Context) -> Sequence[Json]:
        found = await self.read(ctx)
        if not (found and await self.leads_to(ctx, found, ctx.props)):
            return []
        return [] if await serves_another(ctx, ctx.props[self.address], found) else [found]

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx)
        floating_ip = await FLOATING_IPS.read(ctx.cloud, ctx.props[self.address])
        return floating_ip and self._shown(ctx, floating_ip)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        if await self.leads_to(ctx, found, ctx.props):
            return ()
        return [Difference(self.target_in(ctx.props), ctx.props[self.target_in(ctx.props)], found["port_id"])]

    async def update(self, ctx: Context, found: Json) -> None:
        await self._undo(
            ctx, [old for old in self._held(ctx) if old[self.address] != ctx.props[self.address]]
        )
        if await self.differences(ctx, found):
            found.update(self._shown(ctx, await self.associate(ctx)))

    async def delete(self, ctx: Context) -> None:
        await self._undo(ctx, [*self._held(ctx), ctx.props])

    def _held(self, ctx: Context) -> list[Props]:
        """Its earlier values, but for those whose address it has left to another resource."""
        return [old for old in ctx.earlier if f"{EXCLUSIVE}{old[self.address]}" in ctx.exclusives]

    async def _undo(self, ctx: Context, versions: Sequence[Props]) -> None:
        for props in versions:
            if ctx.data.get(_IN_PLACE) == [props[self.address], props[self.target_in(props)]]:
                continue
            found = await FLOATING_IPS.read(ctx.cloud, props[self.address])
            if found and await self.has_pointed(ctx, found, props) and not await _declared(ctx, found["id"]):
                await disassociate(ctx, found["id"])
                # The floating IP's own update may have begun meanwhile, and found nothing to do.
                if target := await _declared(ctx, found["id"]):
                    await FLOATING_IPS.update(ctx.cloud, found["id"], target)

    def _shown(self, ctx: Context, floating_ip: Json) -> Json:
        own_id = ctx.id or f"{ctx.props[self.address]}:{ctx.props[self.target_in(ctx.props)]}"
        return {"id": own_id, **{field: floating_ip[field] for field in ("port_id", "fixed_ip_address")}}


async def drop_left_behind(ctx: Context, port: Json) -> None:
    """A server that gives up a port leaves its floating IP to the next one, which may wait for that port."""
    if port["device_id"]:
        return
    for found in await FLOATING_IPS.list_if_offered(ctx.cloud, {"port_id": port["id"]}):
        heirs = ctx.heirs(f"{EXCLUSIVE}{found['id']}")
        are_servers = heirs and not any(isinstance(find_type(h.type_name), AssociationType) for h in heirs)
        if are_servers and not await serves_another(ctx, found["id"], found):
            await disassociate(ctx, found["id"])


async def serves_another(ctx: Context, address_id: str, found: Json) -> bool:
    """Whether the address leads where another resource wants it: an association, a server or itself."""
    if (await _declared(ctx, address_id) or {}).get("port_id") == found["port_id"]:
        return True
    for other in ctx.contenders(f"{EXCLUSIVE}{address_id}"):
        declared = find_type(other.type_name) if other.id and not ctx.leaving(other.id) else None
        if declared and (theirs := await declared.read(other)):
            differing = {each.property for each in await declared.differences(other, unmarked(theirs))}
            target = declared.target_in(other.props) if isinstance(declared, AssociationType) else "networks"
            if target not in differing:
                return True
    return False


async def _declared(ctx: Context, floating_ip: str) -> Json | None:
    """The association that the floating IP's own resource asks for, if that one stays."""
    owner = None if ctx.leaving(floating_ip) else ctx.sibling(floating_ip)
    declared = find_type(owner.type_name) if owner else None
    return await declared.target(owner) if owner and isinstance(declared, FloatingIPType) else None
