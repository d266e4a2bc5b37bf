from collections.abc import Iterable
from typing import Any

from hearth.resources.api import (
    Attribute,
    Context,
    Fault,
    Json,
    Props,
    boolean,
    list_of,
    mapping,
    number,
    string,
)
from hearth.resources.aws.common import PAIR, as_map, each, joined, lacking
from hearth.resources.core.adapter import Adapter
from hearth.resources.core.schema import Schema, known, known_entries
from hearth.resources.nova.server import Server
from hearth.resources.nova.server.attributes import first_address
from hearth.template.data.values import Unknown, derived_from, is_known

_EBS = {
    "SnapshotId": string("The snapshot to make it from. It must be given.", refers="snapshot"),
    "VolumeSize": string("In GiB. By default the snapshot's.", pattern=r"\d*"),
    "DeleteOnTermination": boolean("Whether it goes when the server does.", default=True),
    "Iops": lacking(number, "Its speed."),
    "VolumeType": string("Its type.", unsupported="Heat refuses it too; use an OS::Cinder::Volume"),
}
_DEVICE = string("The device in the guest, such as `vdb`.", required=True)
_MAPPING = {
    "DeviceName": _DEVICE,
    "Ebs": mapping("The volume. It must be given.", _EBS),
    "NoDevice": lacking(mapping, "Hides one of the image's disks."),
    "VirtualName": lacking(string, "The name of a local disk."),
}
LAUNCH: Schema = {
    "ImageId": string("The image to boot from.", required=True, refers="image"),
    "InstanceType": string("The flavor.", required=True, refers="flavor", update=True),
    "KeyName": string("The keypair to put in the server.", refers="keypair"),
    "SecurityGroups": list_of("The server's security groups, by name or id."),
    "UserData": string("What cloud-init runs."),
    "BlockDeviceMappings": list_of("Volumes that are made for the server.", mapping(fields=_MAPPING)),
    "NovaSchedulerHints": list_of("Hints for Nova's scheduler. A key may repeat.", PAIR),
    "KernelId": lacking(string, "A kernel to boot."),
    "RamDiskId": lacking(string, "A RAM disk to boot."),
}
"""What an instance shares with a launch configuration."""
_ADDRESSES = ("PrivateIp", "PublicIp", "PrivateDnsName", "PublicDnsName")
_INTERFACE = {"NetworkInterfaceId", "DeviceIndex"}


class Instance(Adapter, Server):
    name = "AWS::EC2::Instance"
    summary = "An OS::Nova::Server whose default user is ec2-user."
    written = {
        **LAUNCH,
        "AvailabilityZone": string("The zone to run it in."),
        "SecurityGroupIds": list_of("More security groups."),
        "SubnetId": string("The subnet to make a port on. By default Nova picks a network.", update=True),
        "NetworkInterfaces": list_of(
            "Its ports: ids in order, or maps of `NetworkInterfaceId` and `DeviceIndex`.", update=True
        ),
        "Tags": list_of("Its metadata.", PAIR, update=True),
        "Volumes": list_of(
            "Existing volumes to attach.",
            mapping(
                fields={"Device": _DEVICE, "VolumeId": string("The volume.", required=True, refers="volume")}
            ),
            default=[],
        ),
        "PrivateIpAddress": string("Its address.", unsupported="set it on an AWS::EC2::NetworkInterface"),
        "DisableApiTermination": lacking(string, "Protects it from a delete."),
        "Monitoring": lacking(boolean, "Gathers more metrics."),
        "PlacementGroupName": lacking(string, "Its placement group."),
        "SourceDestCheck": lacking(boolean, "Drops traffic that is not its own."),
        "Tenancy": lacking(string, "Whether it shares a host."),
    }
    becomes = {
        "ImageId": "image",
        "InstanceType": "flavor",
        "KeyName": "key_name",
        "UserData": "user_data",
        "AvailabilityZone": "availability_zone",
        "Tags": "metadata",
        "NovaSchedulerHints": "scheduler_hints",
        **dict.fromkeys(("SecurityGroups", "SecurityGroupIds"), "security_groups"),
        **dict.fromkeys(("SubnetId", "NetworkInterfaces"), "networks"),
        **dict.fromkeys(("Volumes", "BlockDeviceMappings"), "block_device_mapping"),
    }
    attributes = {
        "AvailabilityZone": Attribute(
            "The zone that it runs in.", "OS-EXT-AZ:availability_zone", follows=["availability_zone"]
        ),
        **dict.fromkeys(_ADDRESSES, Attribute("One of its fixed addresses.", follows=["networks"])),
    }

    def check_written(self, given: Props) -> Iterable[Fault]:
        yield from check_disks(given)
        ports = known(given, "NetworkInterfaces") or ()
        if ports and (known(given, "SubnetId") or given.get("SubnetId", Unknown()) not in ("", Unknown())):
            yield Fault("Give SubnetId or NetworkInterfaces, not both.", ("SubnetId",))
        for index, entry in enumerate(ports):
            if not _is_interface(entry):
                message = "must be a port, or a map of NetworkInterfaceId and a whole number as DeviceIndex"
                yield Fault(f"Property NetworkInterfaces.{index} {message}.", ("NetworkInterfaces", index))

    def translate(self, given: Props) -> Props:
        attached = each(
            given["Volumes"], lambda it: {"device_name": it["Device"], "volume_id": it["VolumeId"]}
        )
        return super().translate(given) | {
            "admin_user": "ec2-user",
            "security_groups": joined(given.get("SecurityGroups"), given.get("SecurityGroupIds")),
            "networks": _networks(given),
            "metadata": as_map(given.get("Tags")),
            "scheduler_hints": _hints(given.get("NovaSchedulerHints")),
            "block_device_mapping": joined(each(given.get("BlockDeviceMappings"), _disk), attached) or None,
        }

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name in _ADDRESSES:
            return await first_address(ctx, found) or "0.0.0.0"
        return await super().attribute(ctx, found, name)


def check_disks(given: Props) -> Iterable[Fault]:
    for index, entry in known_entries(given, "BlockDeviceMappings"):
        if isinstance(volume := entry.get("Ebs", {}), dict) and "SnapshotId" not in volume:
            yield Fault(
                "An entry in BlockDeviceMappings needs Ebs.SnapshotId.", ("BlockDeviceMappings", index)
            )


def _disk(entry: Props) -> Any:
    if not isinstance(volume := entry.get("Ebs", {}), dict):
        return volume
    return {
        "device_name": entry["DeviceName"],
        "snapshot_id": volume.get("SnapshotId"),
        "volume_size": volume.get("VolumeSize") or None,
        "delete_on_termination": volume.get("DeleteOnTermination"),
    }


def _is_interface(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return isinstance(entry, str | Unknown)
    place = entry.get("DeviceIndex")
    return entry.keys() == _INTERFACE and (isinstance(place, Unknown) or str(place).isdecimal())


def _networks(given: Props) -> Any:
    if not (listed := given.get("NetworkInterfaces")):
        return [{"subnet": given["SubnetId"]}] if given.get("SubnetId") else None
    if not isinstance(listed, list) or not all(map(_is_interface, listed)):
        return derived_from(listed)
    ports = [
        (entry["DeviceIndex"], entry["NetworkInterfaceId"]) if isinstance(entry, dict) else (index, entry)
        for index, entry in enumerate(listed)
    ]
    if not is_known(places := [place for place, _ in ports]):
        return derived_from(places)
    return [{"port": port} for _, port in sorted(ports, key=lambda pair: float(pair[0]))]


def _hints(pairs: Any) -> Any:
    if not isinstance(last := as_map(pairs), dict):
        return last
    values: dict[str, list[Any]] = {key: [] for key in last}
    for pair in pairs:
        values[pair["Key"]].append(pair["Value"])
    return {key: listed if len(listed) > 1 else listed[0] for key, listed in values.items()} or None
