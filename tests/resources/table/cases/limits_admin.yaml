# A project's limits, and what admins offer in Nova, Cinder and Octavia. The hypervisor is shared, so it gets no zone.
admin: true
uses: [designate, manila, aodh, region-two] # as in keystone_admin.yaml
rows:
  shop: {type: OS::Keystone::Project}
  nova:
    type: OS::Nova::Quota
    at: compute /os-quota-sets/@shop
    with: {project: "@shop", instances: 3, cores: 6, ram: 4096, key_pairs: 7, metadata_items: 9, server_groups: 2, server_group_members: 4}
    shows: {instances: 3, ram: 4096}
    update: {instances: -1}
    then: {instances: -1, cores: 6}
  files:
    type: OS::Nova::Quota
    at: compute /os-quota-sets/@spare
    with: {project: "@spare", injected_files: 1, injected_file_content_bytes: 100, injected_file_path_bytes: 50}
    shows: {injected_files: 1, injected_file_path_bytes: 50}
    without: {heat: Heat asks at a version of Nova that has no such limits.}
  spare: {type: OS::Keystone::Project, without: {heat: It is there for the row above.}}
  neutron:
    type: OS::Neutron::Quota
    at: network /quotas/@shop
    with:
      {project: "@shop", network: 2, subnet: 3, subnetpool: 1, port: 20, router: 1, floatingip: 0, security_group: 4,
       security_group_rule: 30, rbac_policy: 5}
    shows: {network: 2, floatingip: 0}
    update: {network: 4}
    then: {network: 4, port: 20}
  cinder:
    type: OS::Cinder::Quota
    at: block-storage /os-quota-sets/@shop
    with: {project: "@shop", volumes: 2, snapshots: 3, gigabytes: 40, backups: 1, backup_gigabytes: 20}
    shows: {volumes: 2, backup_gigabytes: 20}
    update: {volumes: 5}
    then: {volumes: 5}
  octavia:
    type: OS::Octavia::Quota
    at: load-balancer /lbaas/quotas/@shop
    with: {project: "@shop", loadbalancer: 1, listener: 2, pool: 3, member: 4, healthmonitor: 5}
    shows: {load_balancer: 1, health_monitor: 5}
    update: {loadbalancer: 2}
    then: {load_balancer: 2, pool: 3}
  rack:
    type: OS::Nova::HostAggregate
    with: {name: $unique, metadata: {ssd: "no"}, hosts: [$host]}
    shows: {name: $unique, hosts: [$host], metadata: {ssd: "no"}}
    update: {name: $unique-2, metadata: {ssd: "yes"}}
    then: {name: $unique-2, metadata: {ssd: "yes"}}
    unlike_heat: {id: It is a number.}
  zone:
    type: OS::Nova::HostAggregate
    with: {name: $unique-zone, availability_zone: $unique}
    shows: {availability_zone: $unique}
    update: {availability_zone: $unique-2}
    then: {availability_zone: $unique-2}
    unlike_heat: {id: It is a number.}
  safe: {type: OS::Cinder::VolumeType, with: {name: $unique-safe, is_public: false}}
  secrecy:
    type: OS::Cinder::EncryptedVolumeType
    at: block-storage /types/@/encryption
    with: {volume_type: "@safe", provider: luks, key_size: 256}
    shows: {provider: luks, key_size: 256, control_location: front-end, cipher: null}
    update: {cipher: aes-xts-plain64, control_location: back-end}
    then: {cipher: aes-xts-plain64, control_location: back-end}
  slow:
    type: OS::Cinder::QoSSpecs
    with: {name: $unique, specs: {read_iops_sec: "10"}}
    shows: {name: $unique, consumer: back-end, specs: {read_iops_sec: "10"}}
    update: {specs: {write_iops_sec: "20", consumer: both}}
    then: {consumer: both, specs: {write_iops_sec: "20"}}
  speed:
    type: OS::Cinder::QoSAssociation
    at: block-storage /qos-specs/@slow/associations
    with: {qos_specs: "@slow", volume_types: []}
    update: {volume_types: ["@safe"]}
  plain:
    type: OS::Octavia::FlavorProfile
    with: {provider_name: lab, flavor_data: "{}"}
    update: {name: $unique}
    then: {name: $unique}
  small:
    type: OS::Octavia::Flavor
    with: {flavor_profile: "@plain", description: Small}
    shows: {flavor_profile_id: "@plain", description: Small, enabled: true}
    update: {name: $unique, enabled: false}
    then: {name: $unique, enabled: false}
  hall:
    type: OS::Octavia::AvailabilityZoneProfile
    with: {provider_name: lab, availability_zone_data: '{"compute_zone": "nova"}'}
    update: {name: $unique}
    then: {name: $unique}
  east:
    type: OS::Octavia::AvailabilityZone
    with: {name: $unique-east, availability_zone_profile: "@hall"}
    shows: {name: $unique-east, availability_zone_profile_id: "@hall"}
    update: {description: East, enabled: false}
    then: {description: East, enabled: false}
outputs:
  flavor: {get_attr: [small, flavor_profile_id]}
