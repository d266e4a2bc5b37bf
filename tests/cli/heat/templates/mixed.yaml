heat_template_version: 2021-04-16
description: As many types as a project member can make, and all that Heat generates or hides.

parameters:
  password: {type: string, hidden: true}
  public_key: {type: string}
  size: {type: number}
  labels: {type: json}
  zones: {type: comma_delimited_list}
  flavor: {type: string, default: m1.tiny}
  greeting: {type: string}

resources:
  token: {type: OS::Heat::RandomString}
  key:
    type: OS::Nova::KeyPair
    # On today's Nova, Heat generates no pairs.
    properties: {name: {get_param: OS::stack_name}, public_key: {get_param: public_key}}
  placement:
    type: OS::Nova::ServerGroup
    properties: {policies: [soft-affinity]}
  script:
    type: OS::Heat::SoftwareConfig
    properties: {config: {get_file: "file:///home/ada/site/lib/boot.sh"}}
  cloud_config:
    type: OS::Heat::CloudConfig
    properties: {cloud_config: {password: {get_param: password}}}
  user_data:
    type: OS::Heat::MultipartMime
    properties:
      parts: [{config: {get_resource: script}}, {config: {get_resource: cloud_config}}]

  scope: {type: OS::Neutron::AddressScope}
  pool:
    type: OS::Neutron::SubnetPool
    properties: {prefixes: [10.64.0.0/16], address_scope: {get_resource: scope}}
  network: {type: OS::Neutron::Net}
  share:
    type: OS::Neutron::RBACPolicy
    properties:
      object_type: network
      object_id: {get_resource: network}
      action: access_as_shared
      target_tenant: {get_param: OS::project_id}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: network}, cidr: 10.7.0.0/24, tags: {get_param: zones}}
  router: {type: OS::Neutron::Router}
  gateway:
    type: OS::Neutron::RouterGateway
    properties: {router_id: {get_resource: router}, network: public}
  interface:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}
  route:
    type: OS::Neutron::ExtraRoute
    depends_on: interface
    properties: {router_id: {get_resource: router}, destination: 10.8.0.0/24, nexthop: 10.7.0.8}
  routes:
    type: OS::Neutron::ExtraRouteSet
    depends_on: route
    properties:
      router: {get_resource: router}
      routes: [{destination: 10.9.0.0/24, nexthop: 10.7.0.9}]
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules: [{protocol: tcp, port_range_min: 22, port_range_max: 22}, {remote_mode: remote_group_id}]
  rule:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: firewall}, protocol: icmp}
  port:
    type: OS::Neutron::Port
    depends_on: subnet
    properties: {network: {get_resource: network}}
  trunk:
    type: OS::Neutron::Trunk
    properties: {port: {get_resource: port}}
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}
  association:
    type: OS::Neutron::FloatingIPAssociation
    depends_on: [interface, gateway]
    properties: {floatingip_id: {get_resource: address}, port_id: {get_resource: port}}

  # Heat makes its first port, and Nova its second port and its volume.
  server:
    type: OS::Nova::Server
    properties:
      flavor: {get_param: flavor}
      block_device_mapping_v2: [{image: cirros, volume_size: 1, boot_index: 0, delete_on_termination: true}]
      key_name: {get_resource: key}
      networks: [{subnet: {get_resource: subnet}}, {network: private}]
      security_groups: [{get_resource: firewall}]
      scheduler_hints: {group: {get_resource: placement}}
      metadata: {get_param: labels}
      user_data_format: RAW
      user_data: {get_resource: user_data}

  disks:
    type: OS::Heat::ResourceGroup
    update_policy:
      rolling_update: {min_in_service: 2, pause_time: 1500}
    properties:
      count: {get_param: size}
      removal_policies: [{resource_list: ["0"]}]
      resource_def: {type: Site::Disk, properties: {label: "disk-%index%"}}
  tokens:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 2, max_size: 3, resource: {type: OS::Heat::RandomString}}
  inline:
    type: OS::Heat::Stack
    properties:
      template: |
        heat_template_version: 2021-04-16
        resources:
          network: {type: OS::Neutron::Net}
        outputs:
          id: {value: {get_resource: network}}

outputs:
  stack: {value: [{get_param: OS::stack_name}, {get_param: OS::stack_id}]}
  parameters: {value: [{get_param: size}, {get_param: labels}, {get_param: zones}, {get_param: greeting}]}
  password: {value: {get_param: password}}
  token: {value: {get_attr: [token, value]}}
  key: {value: [{get_attr: [key, public_key]}, {get_attr: [key, private_key]}]}
  user_data: {value: {get_attr: [user_data, config]}}
  names: {value: [{get_attr: [server, name]}, {get_attr: [network, name]}]}
  references:
    value:
      - {get_resource: association}
      - {get_resource: interface}
      - {get_resource: gateway}
      - {get_resource: route}
      - {get_resource: routes}
      - {get_resource: disks}
      - {get_resource: tokens}
      - {get_resource: inline}
  disks: {value: {get_attr: [disks, refs_map]}}
  disk_stacks: {value: {get_attr: [disks, stack]}}
  removed: {value: {get_attr: [disks, removed_rsrc_list]}}
  tokens: {value: {get_attr: [tokens, outputs_list, value]}}
  inline: {value: {get_attr: [inline, outputs, id]}}
