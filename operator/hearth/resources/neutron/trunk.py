"""A trunk. Neutron neither changes the subports of one that is switched off, nor deletes it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hearth.cloud.services.neutron import PORTS, TRUNKS
from hearth.resources.api import Conflict, Context, Effect, Hold, Holder, InUse, Json, LetGo, Upheaval
from hearth.resources.core.schema import Attribute, Props, boolean, integer, list_of, mapping, string
from hearth.resources.core.spelling import unordered
from hearth.resources.neutron import common, holders
from hearth.resources.neutron.base import NeutronType

_SUBPORT = {
    "port": string("The port.", required=True, refers="port"),
    "segmentation_type": string("How its traffic is told apart.", required=True, allowed=("vlan",)),
    "segmentation_id": integer("Its VLAN id.", required=True, minimum=1, maximum=4094),
}


class Trunk(NeutronType):
    name = "OS::Neutron::Trunk"
    summary = "Carries several networks over one port, as VLANs."
    quota = "trunk"
    collection = TRUNKS
    properties = {
        "name": common.NAME,
        "description": common.DESCRIPTION,
        "port": string("The parent port, which a server uses.", required=True, refers="port", immutable=True),
        "sub_ports": list_of(
            "The ports that it carries. Those that others add are left alone.",
            mapping(fields=_SUBPORT),
            update=True,
            spelling=unordered,
        ),
        "admin_state_up": boolean("False locks its subports.", update=True),
    }
    attributes = {"port_id": Attribute("The id of the parent port.", follows=("port",))}
    cleared = {"admin_state_up": True}

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        # Heat refuses another parent. A trunk holds nothing that a new one would not have.
        return min(super().effect(name, old, new), Effect.REPLACE)

    def exclusive(self, props: Props) -> Iterable[str]:
        yield from (f"trunk-port:{use['port']}" for use in (props, *props.get("sub_ports", ())))
        yield from (f"port:{use['port']}" for use in props.get("sub_ports", ()))

    def letting_go(self, props: Props, hold: str) -> LetGo | None:
        kind, _, port = hold.partition(":")
        is_subport = kind in ("port", "trunk-port") and any(
            port == use["port"] for use in props.get("sub_ports", ())
        )
        return LetGo("is without a subport for a while", "sub_ports") if is_subport else None

    def can_be_remade(self, props: Props) -> bool:
        return True

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        if holder.type == "server":
            return holders.unplugging(ctx.props["port"])
        return await super().hold_of(ctx, holder)

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        ports = {hold.partition(":")[2] for hold in wanted}
        if ctx.props["port"] in ports:
            return False
        if found := await self.read(ctx):
            going = [{"port_id": use["port_id"]} for use in found["sub_ports"] if use["port_id"] in ports]
            await self._edit(ctx, found, "remove_subports", going)
        return True

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        return Upheaval(held_by=() if wanted else await self.holders(ctx))

    async def post(self, ctx: Context, fields: Json) -> Json:
        try:
            return await super().post(ctx, fields)
        except Conflict as refusal:  # some drivers take no parent that is plugged in
            if refusal.kind == "ParentPortInUse" and (using := await self.holders(ctx)):
                raise InUse(using) from refusal
            raise

    def sets(self, ctx: Context) -> Mapping[str, Props]:
        return {subport["port"]: common.ANY_DEVICE for subport in ctx.props.get("sub_ports", ())}

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        if name == "sub_ports":
            return all(subport in actual for subport in wanted)
        return super().matches(name, actual, wanted)

    async def changes(self, ctx: Context, found: Json) -> Json:
        fields = await super().changes(ctx, found)
        fields.pop("sub_ports", None)
        locked = ctx.props.get("admin_state_up") is False
        if "sub_ports" in ctx.changed and locked and found["admin_state_up"]:
            fields["admin_state_up"] = False  # it was switched on for the change
        return fields

    async def update(self, ctx: Context, found: Json) -> None:
        if "sub_ports" in ctx.changed:
            wanted, own = self.wanted(ctx.props).get("sub_ports", []), _own_subports(ctx)
            unwanted = [subport["port_id"] for subport in found["sub_ports"] if subport not in wanted]
            surplus = [{"port_id": port} for port in unwanted if port in own]
            missing = [subport for subport in wanted if subport not in found["sub_ports"]]
            await self._edit(ctx, found, "remove_subports", surplus)
            await self._edit(ctx, found, "add_subports", missing)
        await super().update(ctx, found)

    async def delete(self, ctx: Context) -> None:
        if found := await self.read(ctx):
            if added := sorted({subport["port_id"] for subport in found["sub_ports"]} - _own_subports(ctx)):
                raise InUse([Holder("port", port) for port in added])
            await self._switch_on(ctx, found)
            await super().delete(ctx)

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        device = holders.device_of(await PORTS.get(ctx.cloud, ctx.props["port"]) or {})
        return [await holders.with_name(ctx, device)] if device else ()

    async def _edit(self, ctx: Context, found: Json, action: str, subports: list[Json]) -> None:
        if subports:
            await self._switch_on(ctx, found)
            reply = await ctx.cloud.network.put(self.collection.at(ctx.id, action), {"sub_ports": subports})
            found["sub_ports"] = reply["sub_ports"]

    async def _switch_on(self, ctx: Context, found: Json) -> None:
        if not found["admin_state_up"]:
            found.update(await self.collection.update(ctx.cloud, ctx.id, {"admin_state_up": True}))


def _own_subports(ctx: Context) -> set[str]:
    return {subport["port"] for props in (*ctx.earlier, ctx.props) for subport in props.get("sub_ports", ())}
