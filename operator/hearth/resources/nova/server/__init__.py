"""OS::Nova::Server."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hearth.cloud.client import Cloud
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import (
    Conflict,
    Failed,
    Fault,
    Hold,
    Holder,
    Json,
    LetGo,
    Upheaval,
    Waiting,
    unmarked,
)
from hearth.resources.cinder import attaching
from hearth.resources.core.attempts import forget_attempts
from hearth.resources.core.base import Listing, Part, ResourceType, Signals
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.core.handover import KEEPS_METADATA, Handover, HeatResource
from hearth.resources.core.holds import details
from hearth.resources.core.schema import Difference, Effect, Props, differing
from hearth.resources.helpers.last_copies import back_in_service
from hearth.resources.helpers.metadata import (
    note_filled_in,
    reserved_keys,
    split_metadata,
    wanted_metadata,
    wanted_tags,
)
from hearth.resources.helpers.servers import changing, fault_of, task_of
from hearth.resources.neutron import addresses, association, holders
from hearth.resources.nova.server import (
    attributes,
    boot,
    cells,
    delete,
    disks,
    fitting,
    interfaces,
    networks,
    restoring,
    schema,
    suspension,
    update,
    user_data,
    zones,
)
from hearth.resources.signals import polling
from hearth.template.data.values import UNKNOWN, Unknown

_NOT_RUNNING = ("SHUTOFF", "ERROR", "PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED", "RESCUE")
_UNPLUGGED = "has an interface unplugged for a while"
_MOST_TAGS = 48  # Nova allows 50, and the marker takes two


class Server(ResourceType):
    name = "OS::Nova::Server"
    summary = "A virtual machine."
    quota = "instances"
    properties = schema.PROPERTIES
    attributes = schema.ATTRIBUTES
    collection = SERVERS
    kind = "server"
    name_limit = 53  # it becomes a host name, to which Nova adds a domain
    snapshots = hibernates = True
    restores = 2
    unsettles = ("networks",)
    reads_metadata = True
    lets_go = {
        **dict.fromkeys(("port", "binding"), LetGo(_UNPLUGGED, "networks", if_retained=True)),
        "volume": LetGo("has a volume detached", if_retained=True),
        "floating": LetGo(holders.DISASSOCIATED, "networks"),
        "subnet": LetGo(addresses.LOST, "networks", optional=True),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        for check in (networks.check, disks.check, user_data.check, polling.check, reserved_keys):
            yield from check(props)
        if isinstance(tags := props.get("tags"), list) and len(tags) > _MOST_TAGS:
            yield Fault(f"A server can have {_MOST_TAGS} tags beside Hearth's two.", ("tags",))

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        return [*networks.waits_for(props, peers), *polling.waits_for(props, peers)]

    def foresee(self, props: Props, attribute: str) -> Any:
        return (props.get("name") or UNKNOWN) if attribute == "name" else UNKNOWN

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        if name == "security_groups" and networks.allocation(old) == "auto":
            return Effect.REPLACE  # nothing shows for certain which port is Nova's
        policy = new.get(f"{name}_update_policy")
        if policy is None:
            return super().effect(name, old, new)
        if policy == "REPLACE" or isinstance(policy, Unknown):
            return Effect.REPLACE
        return Effect.REBUILD if policy.startswith("REBUILD") else Effect.UPDATE

    def holds_data(self, props: Props) -> bool:
        return disks.holds_data(props)

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        # Only the flavor tells of an ephemeral disk beside a boot volume.
        found = None if wanted or disks.holds_data(ctx.props) else await self.read(ctx)
        disk = "its flavor's ephemeral disk" if found and found["flavor"].get("ephemeral") else ""
        return " and ".join(filter(None, (disk, await interfaces.loss(ctx, wanted))))

    def parts(self, props: Props) -> Mapping[str, Part]:
        polled = polling.parts(props, optional=True) if self.relays(props) else {}
        return {**networks.parts(props), **disks.parts(props), **polled}

    def exclusive(self, props: Props) -> Iterable[str]:
        yield from (f"port:{port_id}" for port_id in networks.supplied_ports(props))
        yield from (f"volume:{volume_id}" for volume_id in disks.supplied_volumes(props))
        yield from (f"{association.EXCLUSIVE}{address_id}" for address_id in networks.floating_ips(props))

    def gives_way(self, value: str) -> bool:
        # A floating IP serves it until it is pointed elsewhere.
        return value.startswith(association.EXCLUSIVE)

    def signals(self, props: Props) -> Signals:
        return Signals.OPTIONAL if props.get("user_data_format") == "SOFTWARE_CONFIG" else Signals.NONE

    def relays(self, props: Props) -> bool:
        return self.signals(props) is not Signals.NONE and polling.uses_swift(props)

    def document(self, ctx: Context) -> Json:
        return polling.document(ctx)

    async def prepare(self, ctx: Context) -> None:
        forget_attempts(ctx)
        cells.note_asking(ctx)
        await polling.note_url(ctx)
        ctx.data["user_data"] = update.user_data_digest(ctx)
        await zones.clear_misplaced(ctx)

    async def create(self, ctx: Context) -> Json:
        return {"id": await boot.create(ctx), "status": "BUILD"}

    async def find(self, ctx: Context) -> Sequence[Json]:
        found = await super().find(ctx)
        if ctx.id or not found:  # the answer will be taken for complete
            await cells.require_in_sight(ctx)
        return found

    async def read(self, ctx: Context) -> Json | None:
        found = await super().read(ctx)
        # One that has run and is soft-deleted counts as gone. Its record's delete still forces it out.
        return None if found and found["status"] == "SOFT_DELETED" and update.has_run(ctx) else found

    async def finish(self, ctx: Context, found: Json) -> None:
        if found["status"] == "ERROR":
            if not update.has_run(ctx):
                await zones.heed(ctx, fault_of(found))
            raise Failed(f"The server is in ERROR: {fault_of(found)}.")
        if found["status"] == "SOFT_DELETED":
            raise Failed("Someone deleted the server before it was ready.")
        if found["status"] in ("BUILD", "UNKNOWN", "DELETED"):
            raise Waiting(f"the server is in {found['status']}")
        back_in_service(ctx)
        note_filled_in(ctx, found)
        update.note_flavor(ctx, found, ctx.props["flavor"])
        interfaces.note_allocated(ctx, found)
        await disks.finish(ctx, found)
        await interfaces.point_floating_ips(ctx)
        await polling.publish(ctx)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if compute := attributes.COMPUTED.get(name):
            return await compute(ctx, found)
        return await super().attribute(ctx, found, name)

    async def update(self, ctx: Context, found: Json) -> None:
        await update.update(ctx, found)
        await polling.update(ctx)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        return [
            *await self.read_back(ctx, found),
            *differing(ctx.props, {"flavor": await update.flavor_of(ctx, found)}),
            *disks.differences(ctx, found),
            *await interfaces.differences(ctx),
        ]

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        shown = {
            "name": found["name"],
            "image": update.image_of(ctx, found),
            "key_name": found.get("key_name") or "",
            "diskConfig": found.get("OS-DCF:diskConfig"),
            "config_drive": bool(found.get("config_drive")),
        }
        expected = ctx.props | {"metadata": wanted_metadata(ctx), "tags": wanted_tags(ctx)}
        if zone := ctx.props.get("availability_zone", "").partition(":")[0]:  # an admin may add `:HOST`
            expected["availability_zone"] = zone
            shown["availability_zone"] = found.get("OS-EXT-AZ:availability_zone") or None
        actual = {name: value for name, value in shown.items() if expected.get(name) and value is not None}
        actual["metadata"] = split_metadata(ctx, found)[0]
        actual["tags"] = sorted(found["tags"])
        return differing(expected, actual)

    def sets(self, ctx: Context) -> Mapping[str, Props]:
        return networks.sets(ctx)

    def ailment(self, found: Json) -> Difference | None:
        return Difference("status", "ACTIVE", found["status"]) if found["status"] in _NOT_RUNNING else None

    def demands(self, props: Props) -> Mapping[str, int]:
        flavor = props["flavor"] if isinstance(props.get("flavor"), dict) else {}
        sizes = {"cores": flavor.get("vcpus"), "ram": flavor.get("ram")}
        return {self.quota: 1} | {name: size if isinstance(size, int) else 0 for name, size in sizes.items()}

    async def check_ahead(self, cloud: Cloud, props: Props) -> None:
        await fitting.check_zone(cloud, props)
        await fitting.check_flavor(cloud, props)

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        return Upheaval(fitting.interruption(ctx.props, wanted) if wanted else "")

    def letting_go(self, props: Props, hold: str) -> LetGo | None:
        kind, _, object_id = hold.partition(":")
        unable = {
            "volume": disks.boots_from(props, object_id),
            "floating": object_id not in networks.floating_ips(props),
            "subnet": networks.allocation(props) != "auto",  # any other port has a record of its own
        }
        return None if unable.get(kind) else super().letting_go(props, hold)

    def can_be_remade(self, props: Props) -> bool:
        return not self.holds_data(props) or any(
            disks.boots_from(props, volume_id) for volume_id in disks.supplied_volumes(props)
        )

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        # Only a port that Nova made changes its address in the server's own step.
        moves = networks.allocation(ctx.props) == "auto"
        return holders.hold_of(holder, f"server:{ctx.id}", for_good=not moves)

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        await interfaces.drop_floating_ips(ctx, details(wanted, "floating"))
        if details(wanted, "subnet") and not await interfaces.give_up_addresses(ctx, wanted):
            return False
        ports, volumes = details(wanted, "port") + details(wanted, "binding"), details(wanted, "volume")
        return await delete.release(ctx, ports, volumes) if ports or volumes else True

    async def regain(self, ctx: Context, found: Json) -> None:
        await disks.regain(ctx, found)
        await interfaces.regain(ctx)

    async def from_heat(self, resource: HeatResource) -> Handover:
        return Handover(resource.id, {KEEPS_METADATA: True})

    async def adopt(self, ctx: Context, found: Json) -> None:
        if ctx.data.pop(KEEPS_METADATA, False):
            note_filled_in(ctx, found)
        if not ctx.external:
            ctx.data["user_data"] = update.user_data_digest(ctx)
            await interfaces.note_candidates(ctx)
            await disks.note_unflagged(ctx)

    def unrecoverable(self, props: Props) -> str:
        """Nova shows user data only to admins."""
        unseen = "the record of its user data, which is taken to be the template's"
        return ", and ".join(filter(None, (super().unrecoverable(props), props.get("user_data") and unseen)))

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        return [
            (found, {}) for found in (*await cells.all_servers(listing), *await cells.soft_deleted(listing))
        ]

    async def mark(self, ctx: Context, found: Json) -> None:
        attaching.spare(ctx, [volume for volume in disks.going_along(ctx) if ctx.sibling(volume)])
        async with changing(ctx.cloud, ctx.id):
            await update.set_tags(ctx, unmarked(found)["tags"] + ctx.marker.tags)

    async def existing_parts(self, ctx: Context, found: Json) -> Mapping[str, str]:
        return await interfaces.existing_parts(ctx) | await disks.existing_parts(ctx, found)

    async def unmark(self, ctx: Context, found: Json) -> None:
        if found["status"] == "BUILD":
            raise Waiting("the server is in BUILD")
        try:
            await update.set_tags(ctx, unmarked(found)["tags"])
        except Conflict:  # Nova keeps the tags of a server in ERROR, for instance, as they are
            if task := task_of(found):
                raise Waiting(f"the server is busy: {task}") from None

    async def suspend(self, ctx: Context, found: Json) -> None:
        await suspension.suspend(ctx, found)

    async def resume(self, ctx: Context, found: Json) -> None:
        await suspension.resume(ctx, found)

    def copied_by(self, props: Props) -> str:
        return restoring.ServerImage.name if not disks.boots_from_a_volume(props) else ""

    async def check_restore(self, ctx: Context, found: Json, copy_id: str) -> None:
        await restoring.check(ctx, found, copy_id)

    async def before_restore(self, ctx: Context, found: Json) -> None:
        await restoring.stop(ctx, found)

    async def restore(self, ctx: Context, found: Json, copy_id: str) -> None:
        await restoring.rebuild(ctx, found, copy_id)

    async def after_restore(self, ctx: Context, found: Json) -> None:
        await restoring.start(ctx, found)

    async def snapshot(self, ctx: Context, found: Json) -> None:
        await delete.snapshot(ctx, found)

    async def delete(self, ctx: Context) -> None:
        await delete.delete(ctx)
