# The types of Nova, Cinder and Glance that a plain member can use.
outputs:
  size: {get_attr: [grown, size]}
  volume_type: {get_attr: [grown, volume_type]}
  metadata: {get_attr: [grown, metadata_values]}
  # By a slip, Heat gives the version as a list.
  address: {map_merge: [{get_attr: [resized, addresses, private, 0]}, {version: 4}]}
rows:
  key:
    type: OS::Nova::KeyPair
    at: compute /os-keypairs/@ 2.10
    with: {name: $unique, public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl}
    unlike_heat: {id: It is a counter.}
  group:
    type: OS::Nova::ServerGroup
    shows: {policies: [anti-affinity]}
    replace: {policies: [affinity]}
  image:
    type: OS::Glance::WebImage
    with: {name: disk, location: $site/disk, disk_format: raw, container_format: bare}
    shows: {status: active, tags: []}
    update: {os_distro: debian, tags: [a]}
    then: {os_distro: debian, tags: [a]}
  resized:
    type: OS::Nova::Server
    with: {flavor: m1.tiny, image: cirros, key_name: "@key", networks: [{subnet: private-subnet}]}
    update: {flavor: m1.small, networks: [{subnet: private-subnet}, {network: private}]}
    without: {revert: A disk cannot shrink.}
  regrown:
    type: OS::Nova::Server
    with: {flavor: m1.tiny, image: cirros, flavor_update_policy: REPLACE, networks: [{allocate_network: none}]}
    replace: {flavor: m1.small}
  scripted:
    type: OS::Nova::Server
    with:
      flavor: m1.tiny
      block_device_mapping_v2: [{image: cirros, volume_size: 1, delete_on_termination: true}]
      networks: [{allocate_network: none}]
      user_data_format: RAW
      user_data: one
    replace: {user_data: two}
  ignoring:
    type: OS::Nova::Server
    with:
      flavor: m1.tiny
      image: cirros
      networks: [{port: "@port"}]
      user_data_format: RAW
      user_data: one
      user_data_update_policy: IGNORE
    shows: {tags: [], metadata: {}}
    update: {user_data: two, tags: [a], metadata: {role: web}}
    then: {tags: [a], metadata: {role: web}}
    unlike_heat: {addresses: Nova learns of a floating IP only after a while.}
  grown:
    type: OS::Cinder::Volume
    with: {size: 1, metadata: {a: b}}
    shows: {size: 1}
    update: {size: 2, name: grown}
    unlike_heat: {attachments: Devices are named in the order of attaching.}
    then: {size: 2, name: grown}
    without: {revert: A volume cannot shrink.}
  refilled:
    type: OS::Cinder::Volume
    with: {size: 1}
    replace: {image: cirros}
    unlike_heat: {attachments: Devices are named in the order of attaching.}
  moved:
    type: OS::Cinder::VolumeAttachment
    with: {instance_uuid: "@ignoring", volume_id: "@grown"}
    update: {instance_uuid: "@resized"}
  followed:
    type: OS::Cinder::VolumeAttachment
    with: {instance_uuid: "@ignoring", volume_id: "@refilled"}
    replace: {}
  net: {type: Net}
  subnet: {type: Subnet, with: {network: "@net", cidr: 10.1.0.0/24}}
  router: {type: Router, with: {external_gateway_info: {network: public}}}
  interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
  port: {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.1.0.10}]}}
  address:
    type: OS::Nova::FloatingIP
    with: {pool: public}
    shows: {port_id: "@port"}
  association:
    type: OS::Nova::FloatingIPAssociation
    depends_on: interface
    with: {floating_ip: "@address", server_id: "@ignoring"}
