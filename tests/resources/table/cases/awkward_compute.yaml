# Nova, Cinder and Glance, with awkward but valid values.
without:
  heat: Heat refuses or mangles some of these values.
  simulated: The point is what the real services make of the values.
  revert: The updates only try further spellings.
untried:
  OS::Nova::Server networks port_extra_properties propagate_uplink_status: The lab's Neutron lacks the extension.
rows:
  key:
    type: OS::Nova::KeyPair
    at: compute /os-keypairs/@ 2.10
    with: {name: "My Key", public_key: "$key  Me@Home \n", type: ssh, user: $user}
    respell: {public_key: "$key  Me@Home"}
  made_key:
    type: OS::Nova::KeyPair
    at: compute /os-keypairs/@ 2.10
    with: {name: "made.by@hearth", public_key: "", save_private_key: 'true'}
  together:
    type: OS::Nova::ServerGroup
    with: {name: "Söme  group", policies: [anti-affinity], rules: {max_server_per_host: '9'}}
  plain_group:
    type: OS::Nova::ServerGroup
    with: {policies: [soft-affinity], rules: {}}
  image:
    type: OS::Glance::WebImage
    with:
      name: " Ïmage "
      id: $image_id
      location: $site/disk
      disk_format: raw
      container_format: bare
      min_disk: '1'
      min_ram: 0
      protected: 'False'
      tags: [b, " A ", b]
      architecture: x86_64
      os_distro: " Debian "
      os_version: 12
      kernel_id: ABCDEF01-0000-4000-8000-000000000000
      ramdisk_id: null
      extra_properties: {Mixed_Case: " a ", number: 1.0, truth: true, empty: ""}
      owner: $project
      visibility: shared
      members: [BBBB, aaaa, aaaa]
      active: false
    update:
      tags: [1, ü]
      architecture: ""
      os_distro: ubuntu
      os_version: '22.04'
      kernel_id: null
      ramdisk_id: ABCDEF01-0000-4000-8000-000000000001
      extra_properties: {number: 2, a/b: {c: [1]}}
      visibility: private
      members: []
      active: true
    respell: {tags: [ü, 1]}
  volume:
    type: OS::Cinder::Volume
    with:
      name: " Dätabase "
      description: "Holds the database.\n"
      size: '1'
      volume_type: __DEFAULT__
      availability_zone: nova
      metadata: {" Key ": " a ", number: 1, truth: true, empty: ""}
      scheduler_hints: {query: "[]"}
      read_only: false
      multiattach: false
    update:
      name: "Data  base\n"
      description: "  Holds it still. "
      size: 2
      metadata: {Key: A, map: {b: [1]}}
      read_only: 'true'
    respell: {name: "Data  base", description: "Holds it still."}
  blank:
    type: OS::Cinder::Volume
    with: {size: 1, name: "", description: "\n"}
    update: {name: " ", description: ""}
  from_image:
    type: OS::Cinder::Volume
    with: {size: 1, image: cirros, read_only: true}
    update: {read_only: false}
  from_snapshot:
    type: OS::Cinder::Volume
    with: {snapshot_id: $snapshot}
  copy:
    type: OS::Cinder::Volume
    with: {source_volid: $volume, size: 2}
  restored:
    type: OS::Cinder::Volume
    with:
      backup_id: $backup
      size: 1
      name: " Restored "
      description: "From a backup.\n"
      metadata: {a: b}
  link:
    type: OS::Cinder::VolumeAttachment
    with: {instance_uuid: "@server", volume_id: "@blank", mountpoint: /dev/sdq}
  net:
    type: OS::Neutron::Net
  subnet:
    type: OS::Neutron::Subnet
    with: {network: "@net", cidr: 10.72.0.0/24}
  six:
    type: OS::Neutron::Subnet
    with: {network: "@net", cidr: "fd00:72::/64", ip_version: 6}
  router:
    type: OS::Neutron::Router
    with: {external_gateway_info: {network: public}}
  interface:
    type: OS::Neutron::RouterInterface
    with: {router: "@router", subnet: "@subnet"}
  group:
    type: OS::Neutron::SecurityGroup
  port:
    type: OS::Neutron::Port
    with: {network: "@net", device_id: "", device_owner: "", dns_name: ""}
  address:
    type: OS::Neutron::FloatingIP
    with: {floating_network: public}
  old_address:
    type: OS::Nova::FloatingIP
    with: {pool: public}
  association:
    type: OS::Nova::FloatingIPAssociation
    with: {floating_ip: "@old_address", server_id: "@booted"}
  server:
    type: OS::Nova::Server
    with:
      name: "Wéb  Server"
      flavor: m1.tiny
      flavor_update_policy: RESIZE
      image: cirros
      image_update_policy: REBUILD
      key_name: "@key"
      admin_pass: " Sesame "
      admin_user: Ops
      availability_zone: nova
      scheduler_hints: {group: "@together"}
      networks:
        - {port: "@port", floating_ip: "@address", tag: Front}
        - {network: "@net", subnet: "@six", fixed_ip: "FD00:72::000A", port_extra_properties: {value_specs: {description: " Ours "}, admin_state_up: 'true', mac_address: FA-16-3E-00-72-0A, allowed_address_pairs: [{ip_address: "FD00:72::0099", mac_address: "FA:16:3E:00:72:99"}], "binding:vnic_type": normal, port_security_enabled: true, no_fixed_ips: false}}
        - {network: "@net", fixed_ip: 10.72.0.200}
      diskConfig: AUTO
      metadata: {Key: " a ", number: 1.5, truth: true, empty: "", none: null}
      tags: [b, " A ", b]
      config_drive: 'true'
      personality: {/etc/motd: "Héllo\n"}
      user_data: "#!/bin/sh\n"
      user_data_format: HEAT_CFNTOOLS
      user_data_update_policy: REBUILD
      software_config_transport: POLL_SERVER_CFN
    update:
      name: Web_2.Example.ORG
      flavor: m1.small
      networks:
        - {port: "@port", floating_ip: "@address", tag: Front}
        - {network: "@net", subnet: "@six", fixed_ip: "FD00:72:0::B", port_extra_properties: {value_specs: {description: " Ours "}, admin_state_up: 'true', mac_address: FA-16-3E-00-72-0A, allowed_address_pairs: [{ip_address: "FD00:72::0099", mac_address: "FA:16:3E:00:72:99"}], "binding:vnic_type": normal, port_security_enabled: true, no_fixed_ips: false}}
        - {network: "@net", fixed_ip: 10.72.0.201}
      metadata: {Key: A, map: {b: [1]}}
      tags: [1, ü]
      user_data: "#!/bin/sh\ntrue\n"
      software_config_transport: POLL_SERVER_HEAT
    respell:
      networks:
        - {port: "@port", floating_ip: "@address", tag: Front}
        - {network: "@net", subnet: "@six", fixed_ip: "fd00:72::b", port_extra_properties: {value_specs: {description: " Ours "}, admin_state_up: 'true', mac_address: "fa:16:3e:00:72:0a", allowed_address_pairs: [{ip_address: "FD00:72::0099", mac_address: "FA:16:3E:00:72:99"}], "binding:vnic_type": normal, port_security_enabled: true, no_fixed_ips: false}}
        - {network: "@net", fixed_ip: 10.72.0.201}
      tags: [ü, 1]
  booted:
    type: OS::Nova::Server
    with:
      name: ""
      flavor: m1.scratch
      networks: [{subnet: "@subnet"}]
      security_groups: ["@group", default]
      config_drive: false
      availability_zone: ""
      key_name: ""
      tags: []
      block_device_mapping_v2:
        - {image: cirros, volume_size: '1', volume_type: __DEFAULT__, device_name: /dev/vda, delete_on_termination: true, boot_index: 0, disk_bus: virtio, device_type: disk}
        - {snapshot_id: $snapshot, boot_index: -1, delete_on_termination: true}
        - {volume_id: "@copy", boot_index: -1, device_name: sdz, delete_on_termination: false}
        - {swap_size: 32}
        - {ephemeral_size: 1, ephemeral_format: ext4}
    respell: {security_groups: [default, "@group"]}
  simple:
    type: OS::Nova::Server
    with:
      flavor: '1'
      networks: [{allocate_network: none}]
      block_device_mapping:
        - {device_name: vda, volume_id: "@root"}
        - {device_name: /dev/vdx, snapshot_id: $snapshot, volume_size: 2, delete_on_termination: 'true'}
  root:
    type: OS::Cinder::Volume
    with: {size: 1, image: cirros}
