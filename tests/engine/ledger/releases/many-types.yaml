heat_template_version: 2021-04-16
description: What record.py runs. It needs an administrator.

parameters:
  public_key: {type: string}

resources:
  full_stack: {type: full-stack.yaml}
  load_balancer: {type: load-balancer.yaml}

  scope: {type: OS::Neutron::AddressScope, properties: {name: kept}}
  pool:
    type: OS::Neutron::SubnetPool
    properties: {prefixes: [10.64.0.0/16], address_scope: {get_resource: scope}}
  qos: {type: OS::Neutron::QoSPolicy}
  bandwidth:
    type: OS::Neutron::QoSBandwidthLimitRule
    properties: {policy: {get_resource: qos}, max_kbps: 1000}
  network: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, subnetpool: {get_resource: pool}, prefixlen: 24}
  sharing:
    type: OS::Neutron::RBACPolicy
    properties:
      {object_type: network, object_id: {get_resource: network}, action: access_as_shared, target_tenant: "*"}
  router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
  uplink:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  routes:
    type: OS::Neutron::ExtraRouteSet
    depends_on: uplink
    properties: {router: {get_resource: router}, routes: [{destination: 192.0.2.0/24, nexthop: 10.64.0.9}]}
  firewall: {type: OS::Neutron::SecurityGroup, properties: {rules: [{protocol: icmp}]}}
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: firewall}, protocol: tcp}
  parent: {type: OS::Neutron::Port, properties: {network: {get_resource: network}}}
  child: {type: OS::Neutron::Port, properties: {network: {get_resource: network}}}
  trunk:
    type: OS::Neutron::Trunk
    properties:
      port: {get_resource: parent}
      sub_ports: [{port: {get_resource: child}, segmentation_type: vlan, segmentation_id: 7}]
  address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
  association:
    type: OS::Neutron::FloatingIPAssociation
    properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: parent}}

  volume_type: {type: OS::Cinder::VolumeType, properties: {name: kept}}
  volume: {type: OS::Cinder::Volume, properties: {size: 1, volume_type: {get_resource: volume_type}}}
  retained: {type: OS::Cinder::Volume, deletion_policy: Retain, properties: {size: 1, name: retained}}
  flavor: {type: OS::Nova::Flavor, properties: {ram: 512, vcpus: 1, disk: 1}}
  key: {type: OS::Nova::KeyPair, properties: {name: kept, public_key: {get_param: public_key}}}
  placement: {type: OS::Nova::ServerGroup, properties: {policies: [soft-anti-affinity]}}
  server:
    type: OS::Nova::Server
    properties:
      flavor: {get_resource: flavor}
      key_name: {get_resource: key}
      scheduler_hints: {group: {get_resource: placement}}
      networks: [subnet: {get_resource: subnet}]
      block_device_mapping_v2: [{image: cirros, volume_size: 1, boot_index: 0, delete_on_termination: true}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: mime}

  script: {type: OS::Heat::SoftwareConfig, properties: {config: "#!/bin/sh\n"}}
  cloud_config: {type: OS::Heat::CloudConfig, properties: {cloud_config: {hostname: kept}}}
  mime:
    type: OS::Heat::MultipartMime
    properties: {parts: [config: {get_resource: script}, config: {get_resource: cloud_config}]}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: server}, config: {get_resource: script}, signal_transport: NO_SIGNAL}
  handle: {type: OS::Heat::WaitConditionHandle}
  random: {type: OS::Heat::RandomString}
  value: {type: OS::Heat::Value, properties: {value: {get_attr: [random, value]}}}
  scaling_group:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 2, max_size: 3, resource: {type: OS::Cinder::Volume, properties: {size: 1}}}
  scaling_policy:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {get_resource: scaling_group}
      adjustment_type: change_in_capacity
      scaling_adjustment: 1
  # Enough for a second chunk.
  filler: {type: OS::Heat::ResourceGroup, properties: {count: 200, resource_def: {type: OS::Heat::None}}}

outputs:
  address: {value: {get_attr: [full_stack, address]}}
  random: {value: {get_attr: [value, value]}}
