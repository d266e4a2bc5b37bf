from typing import ClassVar

from hearth.resources.api import Attribute, Props, integer, list_of, string
from hearth.resources.aws.common import PAIR, as_map
from hearth.resources.cinder import volume, volume_attachment
from hearth.resources.core.adapter import Adapter


class Volume(Adapter, volume.Volume):
    name = "AWS::EC2::Volume"
    summary = "An OS::Cinder::Volume."
    written = {
        "AvailabilityZone": string("The zone to keep it in.", required=True, immutable=True),
        "Size": integer("In GiB.", minimum=1, immutable=True),
        "SnapshotId": string("A backup, not a snapshot, to fill it from.", refers="backup", immutable=True),
        "Tags": list_of("Its metadata.", PAIR, immutable=True),
    }
    becomes = {
        "AvailabilityZone": "availability_zone",
        "Size": "size",
        "SnapshotId": "backup_id",
        "Tags": "metadata",
    }
    attributes: ClassVar[dict[str, Attribute]] = {}

    def translate(self, given: Props) -> Props:
        return super().translate(given) | {"metadata": as_map(given.get("Tags"))}


class VolumeAttachment(Adapter, volume_attachment.VolumeAttachment):
    name = "AWS::EC2::VolumeAttachment"
    summary = "An OS::Cinder::VolumeAttachment."
    written = {
        "InstanceId": string("The server.", required=True, refers="server", update=True),
        "VolumeId": string("The volume.", required=True, refers="volume", update=True),
        "Device": string(
            "The device to ask for. It is only a hint.", required=True, pattern="/dev/vd[b-z]", update=True
        ),
    }
    becomes = {"InstanceId": "instance_uuid", "VolumeId": "volume_id", "Device": "mountpoint"}
