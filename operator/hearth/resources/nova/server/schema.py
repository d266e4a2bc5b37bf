"""What a template may say about a server, and ask of it."""

from hearth.resources.api import Api, Feature
from hearth.resources.core.schema import Attribute, Schema, boolean, integer, list_of, mapping, string
from hearth.resources.core.spelling import unordered
from hearth.resources.helpers.metadata import as_text
from hearth.resources.neutron.port import Port
from hearth.resources.signals import polling

_PORT_EXTRAS = (
    "value_specs",
    "admin_state_up",
    "mac_address",
    "allowed_address_pairs",
    "binding:vnic_type",
    "qos_policy",
    "port_security_enabled",
    "propagate_uplink_status",
    "no_fixed_ips",
)

_INTERFACE: Schema = {
    "network": string("The network to make a port on.", refers="network", aliases=["uuid"]),
    "subnet": string("The subnet to take the port's address from.", refers="subnet"),
    "fixed_ip": string("The address to give the port.", format="ip_addr"),
    "port": string("An existing port to use.", refers="port"),
    "port_extra_properties": mapping(
        "More settings for the port that is made, as in OS::Neutron::Port.",
        {name: Port.properties[name] for name in _PORT_EXTRAS},
        update=True,
    ),
    "floating_ip": string(
        "A floating IP to point at the port.", refers="floating_ip", needs=[Feature(Api.NETWORK, "router")]
    ),
    "allocate_network": string(
        "`auto` lets Nova pick the project's network; `none` gives no interface.",
        allowed=["none", "auto"],
        update=True,
    ),
    "tag": string(
        "A label by which the guest can tell this interface from others. A change plugs it in anew."
    ),
}

_SIMPLE_DISK: Schema = {
    "device_name": string("The device in the guest. The server boots from `vda`.", required=True),
    "volume_id": string("An existing volume.", refers="volume"),
    "snapshot_id": string("A snapshot to make a volume from.", refers="snapshot"),
    "volume_size": integer("In GiB, for a volume that is made."),
    "delete_on_termination": boolean("Whether the volume goes when the server does."),
}

_DISK: Schema = {
    **_SIMPLE_DISK,
    "device_name": string("The device in the guest."),
    "image": string("An image to make a volume from.", refers="image", aliases=["image_id"]),
    "volume_type": string("The type of a volume that is made.", refers="volume_type"),
    "swap_size": integer("A local swap disk of this many MiB."),
    "ephemeral_size": integer("An empty local disk of this many GiB.", minimum=1),
    "ephemeral_format": string(
        "The file system on an empty local disk.", allowed=["ext2", "ext3", "ext4", "xfs", "ntfs"]
    ),
    "device_type": string("How the guest sees it.", allowed=["cdrom", "disk"]),
    "disk_bus": string(
        "The bus that it is on.", allowed=["ide", "lame_bus", "sata", "scsi", "usb", "virtio"]
    ),
    "boot_index": integer("Its place in the boot order: by default 0 for a volume. -1 is never booted."),
}

PROPERTIES: Schema = {
    "name": string("Its name. By default a generated one.", update=True),
    "flavor": string("Its size.", required=True, update=True, refers="flavor"),
    "flavor_update_policy": string(
        "What a new flavor does.", default="RESIZE", allowed=["RESIZE", "REPLACE"], update=True
    ),
    "image": string("The image to boot from, unless a volume is.", update=True, refers="image"),
    "image_update_policy": string(
        "What a new image does. A rebuild keeps the id and wipes the root disk.",
        default="REBUILD",
        allowed=["REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL"],
        update=True,
    ),
    "key_name": string("The keypair to put in it.", refers="keypair"),
    "admin_pass": string("The administrator's password.", update=True, secret=True),
    "admin_user": string("The name of cloud-init's default user. It needs a format other than RAW."),
    "availability_zone": string(
        "The zone to run it in. The volumes that are made for it go there too, if Cinder has that zone."
    ),
    "scheduler_hints": mapping("Hints for Nova's scheduler, such as `group`."),
    "networks": list_of(
        "Its interfaces, in order. By default one, on the project's only network.",
        mapping(fields=_INTERFACE),
        update=True,
    ),
    "security_groups": list_of(
        "The groups for the ports that are made for it. A change replaces a server whose port Nova chose.",
        string(refers="security_group"),
        default=[],
        update=True,
        spelling=unordered,
    ),
    "block_device_mapping": list_of("Its volumes, by device name.", mapping(fields=_SIMPLE_DISK)),
    "block_device_mapping_v2": list_of("Its volumes and extra local disks.", mapping(fields=_DISK)),
    "diskConfig": string("Whether Nova grows the root partition.", allowed=["AUTO", "MANUAL"]),
    "metadata": mapping(
        "Keys and values for the guest. Other values than text become JSON.",
        default={},
        update=True,
        spelling=as_text,
    ),
    "tags": list_of("Its tags.", string(), update=True, spelling=unordered),
    "config_drive": boolean("Whether to hand over metadata and user data on a disk."),
    "personality": mapping(
        "Files to put in it, by path. Most clouds only do so on a config drive.", default={}
    ),
    "user_data": string("What cloud-init runs, or the id of a config resource.", default="", update=True),
    "user_data_format": string(
        "RAW passes the user data as it is. The others wrap it in a MIME multipart.",
        default="HEAT_CFNTOOLS",
        allowed=["HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"],
    ),
    "user_data_update_policy": string(
        "What new user data does.", default="REPLACE", allowed=["REPLACE", "IGNORE", "REBUILD"], update=True
    ),
    **polling.PROPERTIES,
    "reservation_id": string("An id for a batch of servers.", unsupported="Nova picks this itself"),
}

_ADDRESSED = ["networks"]

ATTRIBUTES = {
    "name": Attribute("Its name."),
    "networks": Attribute("Its addresses, under each network's name and id."),
    "addresses": Attribute(
        "Its addresses with their ports and subnets, under each network's name and id.", follows=_ADDRESSED
    ),
    "first_address": Attribute("One of its addresses, or empty.", follows=_ADDRESSED, hidden=True),
    "instance_name": Attribute(
        "Its name on the hypervisor, which only admins see.", "OS-EXT-SRV-ATTR:instance_name"
    ),
    "accessIPv4": Attribute("The IPv4 address that was set by hand as the one to use."),
    "accessIPv6": Attribute("The IPv6 address that was set by hand as the one to use."),
    "console_urls": Attribute("The address of each kind of console, such as `novnc`.", secret=True),
    "tags": Attribute("Its tags."),
    "os_collect_config": Attribute(
        "The settings of the agent that fetches its deployments.",
        follows=tuple(polling.PROPERTIES),
        secret=True,
    ),
}
