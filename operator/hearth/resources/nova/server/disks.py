"""A server's disks. Each volume that Nova would make for it is a part.

Nova destroys a delete-on-termination volume even when the server fails to build. So the server is created
without that flag, and gets it once it runs.
"""

from collections.abc import Iterator, Sequence

from hearth.cloud.errors import Forbidden
from hearth.cloud.services.cinder import VOLUMES
from hearth.resources.api import Api, Context, Fault, Feature, Json, Unsupported
from hearth.resources.cinder.attaching import attach, link_in, link_path, spare, volumes_of
from hearth.resources.cinder.volume import Volume
from hearth.resources.core.base import Part
from hearth.resources.core.schema import Difference, Props, known_entries
from hearth.resources.helpers.servers import changing
from hearth.template.data.values import Unknown, is_known

_SIMPLE, _FULL = "block_device_mapping", "block_device_mapping_v2"
_VOLUME_SOURCES = ("volume_id", "snapshot_id", "image")
_VOLUME_FIELDS = {"volume_size": "size", **{name: name for name in ("image", "snapshot_id", "volume_type")}}
_FLAG = "delete_on_termination"
_SETTABLE_FLAG = "2.85"


def _property(props: Props) -> str:
    return _SIMPLE if props.get(_SIMPLE) else _FULL


def _disks(props: Props) -> Iterator[tuple[str, Json]]:
    """Each entry that is known, with the key that its part would have."""
    for index, disk in known_entries(props, _property(props)):
        yield f"volume-{index}", disk


def _is_volume(disk: Json) -> bool:
    return any(source in disk for source in _VOLUME_SOURCES)


def _is_root(props: Props, disk: Json) -> bool:
    if _property(props) == _FULL:
        return _is_volume(disk) and disk.get("boot_index", 0) == 0
    return str(disk["device_name"]).removeprefix("/dev/") == "vda"


def check(props: Props) -> Iterator[Fault]:
    name = _property(props)
    given = props.get(name) or []
    if isinstance(given, Unknown) or isinstance(props.get(_FULL), Unknown):
        return
    if props.get(_SIMPLE) and props.get(_FULL):
        yield Fault(f"Give {_SIMPLE} or {_FULL}, not both.", (_FULL,))
        return
    sources = _VOLUME_SOURCES[:2] if name == _SIMPLE else (*_VOLUME_SOURCES, "swap_size", "ephemeral_size")
    for index, disk in known_entries(props, name):
        named = {"ephemeral_size" if key == "ephemeral_format" else key: value for key, value in disk.items()}
        present = [source for source in sources if source in named]
        if not present or sum(named[source] != Unknown() for source in present) > 1:
            yield Fault(f"An entry in {name} needs exactly one of {', '.join(sources)}.", (name, index))
        elif present == ["image"] and "volume_size" not in disk:
            yield Fault("A volume that is made from an image needs a volume_size.", (name, index))
        elif "volume_type" in disk and not {"image", "snapshot_id"} & set(present):
            yield Fault(
                "volume_type is for a volume that is made from an image or a snapshot.", (name, index)
            )
    disks = [disk for _, disk in _disks(props)]
    places = [(disk.get("boot_index"), disk.get("device_name")) for disk in disks]
    if len(disks) < len(given) or not is_known(places):
        return
    roots = sum(_is_root(props, disk) for disk in disks)
    if not roots and "image" not in props:
        yield Fault("The server has nothing to boot from: give an image or a boot volume.")
    elif name == _FULL and roots + ("image" in props and props["image"] != Unknown()) > 1:
        yield Fault(
            "The server has several things to boot from: set boot_index to -1 on the others.", (name,)
        )


def boots_from_a_volume(props: Props) -> bool:
    return any(_is_root(props, disk) and _is_volume(disk) for _, disk in _disks(props))


def holds_data(props: Props) -> bool:
    """All but a server whose every disk is a volume that outlives it."""
    disks = [disk for _, disk in _disks(props)]
    if not any(_is_root(props, disk) for disk in disks):
        return True
    return any(disk.get(_FLAG) if _is_volume(disk) else "swap_size" not in disk for disk in disks)


def parts(props: Props) -> dict[str, Part]:
    made = {}
    for key, disk in _disks(props):
        if _is_volume(disk) and "volume_id" not in disk:
            volume = {field: disk[name] for name, field in _VOLUME_FIELDS.items() if disk.get(name)}
            made[key] = Part(Volume.name, volume, _property(props), retain=not disk.get(_FLAG))
    return made


def supplied_volumes(props: Props) -> dict[str, Json]:
    return {disk["volume_id"]: disk for _, disk in _disks(props) if "volume_id" in disk}


def wanted_volumes(ctx: Context) -> dict[str, Json]:
    """The template's entries by the id of their volume."""
    volumes = {disk.get("volume_id") or ctx.parts.get(key): disk for key, disk in _disks(ctx.props)}
    return {volume_id: disk for volume_id, disk in volumes.items() if volume_id}


def root_volume(ctx: Context) -> str | None:
    return next((volume for volume, disk in wanted_volumes(ctx).items() if _is_root(ctx.props, disk)), None)


def boots_from(props: Props, volume_id: str) -> bool:
    return volume_id in (supplied := supplied_volumes(props)) and _is_root(props, supplied[volume_id])


def going_along(ctx: Context) -> list[str]:
    """The volumes that the template wants deleted with the server."""
    return [volume_id for volume_id, disk in wanted_volumes(ctx).items() if disk.get(_FLAG)]


def request(ctx: Context) -> Json:
    """The fields for the create call."""
    mappings = [_mapping(ctx, key, disk) for key, disk in _disks(ctx.props)]
    image = "" if root_volume(ctx) else ctx.props.get("image", "")
    if not mappings:
        return {"imageRef": image}
    if image:
        local = {"source_type": "image", "destination_type": "local", "uuid": image}
        mappings.insert(0, local | {"boot_index": 0, _FLAG: True})
    return {"imageRef": image, _FULL: mappings}


def _mapping(ctx: Context, key: str, disk: Json) -> Json:
    fields = {name: disk[name] for name in ("device_name", "device_type", "disk_bus") if disk.get(name)}
    fields["boot_index"] = disk.get("boot_index", 0 if _is_root(ctx.props, disk) else -1)
    if _is_volume(disk):
        fields |= {"source_type": "volume", "destination_type": "volume"}
        return fields | {"uuid": disk.get("volume_id") or ctx.parts[key], _FLAG: False}
    if size := disk.get("volume_size") or disk.get("swap_size") or disk.get("ephemeral_size"):
        fields["volume_size"] = size
    if guest_format := "swap" if "swap_size" in disk else disk.get("ephemeral_format"):
        fields["guest_format"] = guest_format
    return fields | {"source_type": "blank", "destination_type": "local", _FLAG: disk.get(_FLAG, True)}


async def set_flag(ctx: Context, volume_id: str, goes_along: bool) -> bool:
    """False on a cloud that cannot change the flag of an attached volume."""
    if not await ctx.cloud.offers(Feature(Api.COMPUTE, _SETTABLE_FLAG)):
        return False
    body = {"volumeAttachment": {"volumeId": volume_id, _FLAG: goes_along}}
    try:
        async with changing(ctx.cloud, ctx.id):
            await ctx.cloud.compute.put(link_path(ctx.id, volume_id), body, version=_SETTABLE_FLAG)
    except (Forbidden, Unsupported):
        return False
    return True


async def finish(ctx: Context, found: Json) -> None:
    flagged = volumes_of(found)
    for volume_id in going_along(ctx):
        if ctx.sibling(volume_id):  # if it is abandoned, nothing else will show that it was the Stack's
            spare(ctx, [volume_id])
        if flagged.get(volume_id) is False and not await set_flag(ctx, volume_id, True):
            ctx.data["unflagged"] = True  # the server's delete then removes the volumes itself


async def note_unflagged(ctx: Context) -> None:
    """What `finish` would have noted, for a server that is taken over."""
    wants_flag = any(_is_volume(disk) and disk.get(_FLAG) for _, disk in _disks(ctx.props))
    if wants_flag and not await ctx.cloud.offers(Feature(Api.COMPUTE, _SETTABLE_FLAG)):
        ctx.data["unflagged"] = True


async def regain(ctx: Context, found: Json) -> None:
    """Take back the volumes that it gave up, or stopped taking along, for a replacement."""
    for volume_id, disk in supplied_volumes(ctx.props).items():
        if not _is_root(ctx.props, disk):
            name = disk.get("device_name")  # a boot takes it without its folder, and an attach does not
            await attach(ctx, ctx.id, volume_id, name and f"/dev/{name.removeprefix('/dev/')}")
    await finish(ctx, found)


def differences(ctx: Context, found: Json) -> Sequence[Difference]:
    """A volume that someone else attached is not the template's business."""
    wanted, attached = wanted_volumes(ctx), volumes_of(found)
    missing = [disk for volume_id, disk in wanted.items() if volume_id not in attached]
    if not missing:
        return []
    name = _property(ctx.props)
    return [Difference(name, ctx.props[name], [disk for disk in ctx.props[name] if disk not in missing])]


async def existing_parts(ctx: Context, found: Json) -> dict[str, str]:
    wanted = parts(ctx.props)
    others = [volume for volume in volumes_of(found) if wanted and volume not in supplied_volumes(ctx.props)]
    unmatched = [volume for other in others if (volume := await VOLUMES.get(ctx.cloud, other))]
    unmatched.sort(key=lambda volume: str((link_in(volume, ctx.id) or {}).get("device")))
    matched = {}
    for key, disk in sorted(_disks(ctx.props), key=lambda item: not _is_root(ctx.props, item[1])):
        volume = next((volume for volume in unmatched if key in wanted and _made_from(volume, disk)), None)
        if volume:
            unmatched.remove(volume)
            matched[key] = volume["id"]
    return matched


def _made_from(volume: Json, disk: Json) -> bool:
    if "snapshot_id" in disk:
        return bool(volume.get("snapshot_id") == disk["snapshot_id"])
    return bool((volume.get("volume_image_metadata") or {}).get("image_id") == disk["image"])
