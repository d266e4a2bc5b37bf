# Nova, Cinder and Glance, as a plain member.
key:
  type: OS::Nova::KeyPair
  properties:
    name: My Key
    public_key: !in_turn ["$key  Me@Home \n", "$key  Me@Home \n", "$key  Me@Home"]
    type: ssh
    user: $user
made_key: {type: OS::Nova::KeyPair, properties: {name: made.by@hearth, public_key: "", save_private_key: "true"}}
together:
  type: OS::Nova::ServerGroup
  properties: {name: "Söme  group", policies: [anti-affinity], rules: {max_server_per_host: "9"}}
plain_group: {type: OS::Nova::ServerGroup, properties: {policies: [soft-affinity], rules: {}}}
image:
  type: OS::Glance::WebImage
  properties:
    name: " Ïmage "
    id: $image_id
    location: $site/disk
    disk_format: raw
    container_format: bare
    min_disk: "1"
    min_ram: 0
    protected: "False"
    tags: !in_turn [[b, " A ", b], [1, "ü"], ["ü", 1]]
    architecture: !in_turn [x86_64, ""]
    os_distro: !in_turn [" Debian ", ubuntu]
    os_version: !in_turn [12, "22.04"]
    kernel_id: !in_turn [ABCDEF01-0000-4000-8000-000000000000, null]
    ramdisk_id: !in_turn [null, ABCDEF01-0000-4000-8000-000000000001]
    extra_properties: !in_turn [{Mixed_Case: " a ", number: 1.0, truth: true, empty: ""}, {number: 2, a/b: {c: [1]}}]
    owner: $project
    visibility: !in_turn [shared, private]
    members: !in_turn [[BBBB, aaaa, aaaa], []]
    active: !in_turn [false, true]
volume:
  type: OS::Cinder::Volume
  properties:
    name: !in_turn [" Dätabase ", "Data  base\n", "Data  base"]
    description: !in_turn ["Holds the database.\n", "  Holds it still. ", "Holds it still."]
    size: !in_turn ["1", 2]
    volume_type: __DEFAULT__
    availability_zone: nova
    metadata: !in_turn [{" Key ": " a ", number: 1, truth: true, empty: ""}, {Key: A, map: {b: [1]}}]
    scheduler_hints: {query: "[]"}
    read_only: !in_turn [false, "true"]
    multiattach: false
blank: {type: OS::Cinder::Volume, properties: {size: 1, name: !in_turn ["", " "], description: !in_turn ["\n", ""]}}
from_image: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros, read_only: !in_turn [true, false]}}
from_snapshot: {type: OS::Cinder::Volume, properties: {snapshot_id: $snapshot}}
copy: {type: OS::Cinder::Volume, properties: {source_volid: $volume, size: 2}}
restored:
  type: OS::Cinder::Volume
  properties: {backup_id: $backup, size: 1, name: " Restored ", description: "From a backup.\n", metadata: {a: b}}
link:
  type: OS::Cinder::VolumeAttachment
  properties: {instance_uuid: !ref server, volume_id: !ref blank, mountpoint: /dev/sdq}
net: {type: OS::Neutron::Net}
subnet: {type: OS::Neutron::Subnet, properties: {network: !ref net, cidr: 10.72.0.0/24}}
six: {type: OS::Neutron::Subnet, properties: {network: !ref net, cidr: "fd00:72::/64", ip_version: 6}}
router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
interface: {type: OS::Neutron::RouterInterface, properties: {router: !ref router, subnet: !ref subnet}}
group: {type: OS::Neutron::SecurityGroup}
port: {type: OS::Neutron::Port, properties: {network: !ref net, device_id: "", device_owner: "", dns_name: ""}}
address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
old_address: {type: OS::Nova::FloatingIP, properties: {pool: public}}
association:
  type: OS::Nova::FloatingIPAssociation
  properties: {floating_ip: !ref old_address, server_id: !ref booted}
server:
  type: OS::Nova::Server
  properties:
    name: !in_turn ["Wéb  Server", Web_2.Example.ORG]
    flavor: !in_turn [m1.tiny, m1.small]
    flavor_update_policy: RESIZE
    image: cirros
    image_update_policy: REBUILD
    key_name: !ref key
    admin_pass: " Sesame "
    admin_user: Ops
    availability_zone: nova
    scheduler_hints: {group: !ref together}
    networks:
      - {port: !ref port, floating_ip: !ref address, tag: Front}
      - network: !ref net
        subnet: !ref six
        fixed_ip: !in_turn ["FD00:72::000A", "FD00:72:0::B", "fd00:72::b"]
        port_extra_properties:
          value_specs: {description: " Ours "}
          admin_state_up: "true"
          mac_address: !in_turn [FA-16-3E-00-72-0A, FA-16-3E-00-72-0A, "fa:16:3e:00:72:0a"]
          allowed_address_pairs: [{ip_address: "FD00:72::0099", mac_address: "FA:16:3E:00:72:99"}]
          binding:vnic_type: normal
          port_security_enabled: true
          no_fixed_ips: false
      - {network: !ref net, fixed_ip: !in_turn [10.72.0.200, 10.72.0.201]}
    diskConfig: AUTO
    metadata: !in_turn [{Key: " a ", number: 1.5, truth: true, empty: "", none: null}, {Key: A, map: {b: [1]}}]
    tags: !in_turn [[b, " A ", b], [1, "ü"], ["ü", 1]]
    config_drive: "true"
    personality: {/etc/motd: "Héllo\n"}
    user_data: !in_turn ["#!/bin/sh\n", "#!/bin/sh\ntrue\n"]
    user_data_format: HEAT_CFNTOOLS
    user_data_update_policy: REBUILD
    software_config_transport: !in_turn [POLL_SERVER_CFN, POLL_SERVER_HEAT]
booted:
  type: OS::Nova::Server
  properties:
    name: ""
    flavor: m1.scratch
    networks: [{subnet: !ref subnet}]
    security_groups: !in_turn [[!ref group, default], [!ref group, default], [default, !ref group]]
    config_drive: false
    availability_zone: ""
    key_name: ""
    tags: []
    block_device_mapping_v2:
      - {image: cirros, volume_size: "1", volume_type: __DEFAULT__, device_name: /dev/vda, delete_on_termination: true, boot_index: 0, disk_bus: virtio, device_type: disk}
      - {snapshot_id: $snapshot, boot_index: -1, delete_on_termination: true}
      - {volume_id: !ref copy, boot_index: -1, device_name: sdz, delete_on_termination: false}
      - {swap_size: 32}
      - {ephemeral_size: 1, ephemeral_format: ext4}
simple:
  type: OS::Nova::Server
  properties:
    flavor: "1"
    networks: [{allocate_network: none}]
    block_device_mapping:
      - {device_name: vda, volume_id: !ref root}
      - {device_name: /dev/vdx, snapshot_id: $snapshot, volume_size: 2, delete_on_termination: "true"}
root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
