"""What a template may say about a volume, and ask of it."""

from collections.abc import Iterator

from hearth.resources.api import Fault
from hearth.resources.core.schema import Attribute, Props, Schema, boolean, integer, mapping, string
from hearth.resources.core.spelling import trimmed
from hearth.resources.helpers.metadata import as_text, reserved_keys
from hearth.template.data.values import Unknown

PROPERTIES: Schema = {
    "name": string("Its name. By default a generated one.", update=True, spelling=trimmed),
    "description": string("Free text about it.", update=True, spelling=trimmed),
    "size": integer("In GiB. It can grow but not shrink.", update=True, minimum=1),
    "volume_type": string(
        "Its type. A change never moves it to another backend.", update=True, refers="volume_type"
    ),
    "availability_zone": string("The zone to keep it in."),
    "image": string("An image to fill it from.", refers="image", aliases=["imageRef"]),
    "snapshot_id": string("A snapshot to fill it from.", refers="snapshot"),
    "source_volid": string("A volume to copy.", refers="volume"),
    "backup_id": string(
        "A backup to fill it from. A change overwrites the contents.", update=True, refers="backup"
    ),
    "metadata": mapping("Keys and values to store with it.", default={}, update=True, spelling=as_text),
    "scheduler_hints": mapping("Hints for Cinder's scheduler."),
    "read_only": boolean("Whether servers may only read it. A change detaches it for a moment.", update=True),
    "multiattach": boolean(
        "Whether several servers may attach it.",
        default=False,
        unsupported="Cinder takes this from the volume's type; name a `volume_type` that allows it",
    ),
}

ATTRIBUTES = {
    "availability_zone": Attribute("The zone that it is in."),
    "size": Attribute("Its size in GiB, as text."),
    "snapshot_id": Attribute("The snapshot that it was filled from."),
    "display_name": Attribute("Its name.", "name", follows=["name"]),
    "display_description": Attribute("Its description.", "description", follows=["description"]),
    "volume_type": Attribute("The name of its type."),
    "metadata": Attribute("Its metadata, as JSON text."),
    "metadata_values": Attribute("Its metadata, as a map.", "metadata", follows=["metadata"]),
    "source_volid": Attribute("The volume that it is a copy of."),
    "status": Attribute("Its state in Cinder."),
    "created_at": Attribute("When it was made."),
    "bootable": Attribute("Whether a server can boot from it, as text."),
    "encrypted": Attribute("Whether it is encrypted, as text."),
    "attachments": Attribute("Its attachments, as text."),
    "attachments_list": Attribute("Its attachments, as a list.", "attachments"),
    "multiattach": Attribute("Whether several servers may attach it, as text."),
}


def check(props: Props) -> Iterator[Fault]:
    yield from reserved_keys(props)
    sources = [name for name in ("image", "snapshot_id", "source_volid", "backup_id") if name in props]
    certain = [name for name in sources if not isinstance(props[name], Unknown)]
    if "backup_id" in sources:
        return  # it wins over the other sources, so that a restore is one more line in the template
    if len(certain) > 1:
        yield Fault(f"A volume has one source, not both {certain[0]} and {certain[1]}.", (certain[1],))
    elif "size" not in props and sources in ([], ["image"]):
        yield Fault("Property size is required without snapshot_id, source_volid or backup_id.")
