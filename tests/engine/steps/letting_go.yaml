# Updates in which the Stack's own objects stand in the way. Rows are as in tests/resources/neutron/scenario.py.
# `after` is laid over `before`, and null takes a resource out. `remade` lists the paths that get another object,
# and `interrupts` those that the plan says are interrupted. With `fails`, the cloud refuses the update in those words,
# and with `rolls_back` only a rollback can put things back. Those with `lab` run on the lab too.
pieces:
  - &small {image: cirros, flavor: m1.tiny, user_data_format: RAW}
  - &plain
    net: {type: Net}
    sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.0/25}}
  - &routed
    <<: *plain
    router: {type: Router, with: {external_gateway_info: {network: public}}}
    uplink: {type: RouterInterface, with: {router: "@router", subnet: "@sub"}}
  - &port {type: Port, with: {network: "@net", fixed_ips: [{subnet: "@sub"}]}}
  - &at11 {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.7.0.11}]}}
  - &at21 {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.7.0.21}]}}
  - &to_a {type: FloatingIP, with: {floating_network: public, port_id: "@a"}}
  - &to_b {type: FloatingIP, with: {floating_network: public, port_id: "@b"}}
  - &loose {type: FloatingIP, with: {floating_network: public}}
  - &on_a {type: "OS::Nova::Server", with: &with_a {<<: *small, networks: [{port: "@a"}]}}
  - &on_b {type: "OS::Nova::Server", with: {<<: *small, networks: [{port: "@b"}]}}
  - &unplugged {type: "OS::Nova::Server", with: &alone {<<: *small, networks: [{allocate_network: none}]}}
  - &disk {type: "OS::Cinder::Volume", with: {size: 1}}
  - &mount {type: "OS::Cinder::VolumeAttachment", with: {instance_uuid: "@vm", volume_id: "@disk"}}
  - &served {<<: *routed, a: *port, vm: *on_a, live: *to_a}
  - &whole {<<: *served, disk: *disk, mount: *mount}
  - &booted
    <<: *plain
    a: *port
    root: {type: "OS::Cinder::Volume", with: {size: 1, image: cirros}}
    vm:
      type: OS::Nova::Server
      with: &from_root
        {flavor: m1.tiny, networks: [{port: "@a"}], block_device_mapping_v2: [{volume_id: "@root", boot_index: 0}]}
  - &no_such_group {scheduler_hints: {group: 00000000-0000-4000-8000-000000000000}}
  - &key
    type: OS::Nova::KeyPair
    with:
      name: letting-go
      public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl

cases:
  floating IPs swap ports:
    lab: true
    before: {<<: *routed, a: *port, b: *port, live: *to_a, stage: *to_b}
    after: {live: *to_b, stage: *to_a}
    interrupts: [live, stage]
  associations swap ports:
    lab: true
    before:
      <<: *routed
      a: *port
      b: *port
      live: *loose
      stage: *loose
      one: {type: FloatingIPAssociation, with: {floatingip_id: "@live", port_id: "@a"}}
      two: {type: FloatingIPAssociation, with: {floatingip_id: "@stage", port_id: "@b"}}
    after:
      one: {type: FloatingIPAssociation, with: {floatingip_id: "@live", port_id: "@b"}}
      two: {type: FloatingIPAssociation, with: {floatingip_id: "@stage", port_id: "@a"}}
    interrupts: [one, two]
  a port behind a floating IP gains a subnet:
    lab: true
    before:
      <<: *routed
      sub6:
        type: Subnet
        with:
          network: "@net"
          ip_version: 6
          cidr: "fd71:1::/64"
          enable_dhcp: false
          allocation_pools: [{start: "fd71:1::5", end: "fd71:1::5"}]
      a: *port
      live: *to_a
    after:
      a: {type: Port, with: {network: "@net", fixed_ips: [{subnet: "@sub"}, {subnet: "@sub6"}]}}
  a port behind a floating IP changes its address:
    lab: true
    before: {<<: *routed, a: *at11, live: *to_a}
    after: {a: *at21}
    interrupts: [a, live]
  ports behind floating IPs swap addresses:
    before: {<<: *routed, a: *at11, b: *at21, live: *to_a, stage: *to_b}
    after: {a: *at21, b: *at11}
    interrupts: [a, b, live, stage]
  a subnet moves under a server's own port:
    lab: true
    before:
      <<: *plain
      vm: {type: "OS::Nova::Server", with: {<<: *small, networks: [{network: "@net"}]}}
    after: &moved {sub: {type: Subnet, with: {network: "@net", cidr: 10.4.0.0/24}}}
    remade: [sub]
    interrupts: [vm]
  a subnet moves under a server with a floating IP:
    lab: true
    before: *served
    after: *moved
    remade: [sub, uplink]
    interrupts: [a, live, uplink]
  a subnet is widened under a port:
    lab: true
    before: {<<: *plain, a: *port}
    after: &wider {sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.0/24}}}
    remade: [sub]
    interrupts: [a, sub]
  a subnet is widened under a server with a floating IP:
    before: *served
    after: *wider
    remade: [sub, uplink]
    interrupts: [a, live, sub, uplink]
  a range is respelt:
    lab: true
    before: {<<: *plain, sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.9/24}}, a: *port}
    after: {sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.0/24}}}
  a gateway's address changes:
    before: {<<: *routed, a: *port, live: *to_a}
    after: {sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.0/25, gateway_ip: 10.7.0.126}}}
    interrupts: [live, uplink]
  an interface is renamed:
    lab: true
    before: {<<: *routed, a: *port, live: *to_a}
    after: {uplink: null, lan: {type: RouterInterface, with: {router: "@router", subnet: "@sub"}}}
  an interface is given a port:
    before: {<<: *routed, a: *port, live: *to_a}
    after:
      gate: {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.7.0.1}]}}
      uplink: {type: RouterInterface, with: {router: "@router", port: "@gate"}}
    remade: [uplink]
    interrupts: [live]
  a router with a route is renamed:
    before:
      <<: *routed
      a: *port
      live: *to_a
      route: {type: ExtraRoute, with: {router_id: "@router", destination: 10.8.0.0/16, nexthop: 10.7.0.8}}
    after:
      router: null
      edge: {type: Router, with: {external_gateway_info: {network: public}}}
      uplink: {type: RouterInterface, with: {router: "@edge", subnet: "@sub"}}
      route: {type: ExtraRoute, with: {router_id: "@edge", destination: 10.8.0.0/16, nexthop: 10.7.0.8}}
    remade: [route, uplink]
    interrupts: [live, route, uplink]
  a network is renamed under a server:
    before: *served
    after:
      net: null
      lan: {type: Net}
      sub: {type: Subnet, with: {network: "@lan", cidr: 10.7.0.0/25}}
      a: {type: Port, with: {network: "@lan", fixed_ips: [{subnet: "@sub"}]}}
    remade: [a, sub, uplink]
    interrupts: [a, live, uplink, vm]
  a server's port is replaced:
    before: {<<: *served, a: *at11}
    after:
      a: {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.7.0.11}], mac_address: "fa:16:3e:00:00:71"}}
    remade: [a]
    interrupts: [a, live, vm]
  servers swap ports:
    before: {<<: *plain, a: *port, b: *port, vm: *on_a, other: *on_b}
    after: {vm: *on_b, other: *on_a}
    interrupts: [other, vm]
  servers swap volumes:
    before:
      vm: *unplugged
      other: *unplugged
      disk: *disk
      spare: *disk
      mount: *mount
      second: {type: "OS::Cinder::VolumeAttachment", with: {instance_uuid: "@other", volume_id: "@spare"}}
    after:
      mount: {type: "OS::Cinder::VolumeAttachment", with: {instance_uuid: "@other", volume_id: "@disk"}}
      second: {type: "OS::Cinder::VolumeAttachment", with: {instance_uuid: "@vm", volume_id: "@spare"}}
    interrupts: [mount, second]
  a server is replaced:
    before: *whole
    after: {vm: {type: "OS::Nova::Server", with: {<<: *with_a, user_data: new}}}
    remade: [vm]
    interrupts: [mount, vm]
  a server is replaced on its boot volume:
    before: *booted
    after: {vm: {type: "OS::Nova::Server", with: {<<: *from_root, user_data: new}}}
    remade: [vm]
    interrupts: [vm]
  a security group in use is renamed:
    before:
      <<: *plain
      web: {type: SecurityGroup}
      a: {type: Port, with: {network: "@net", security_groups: ["@web"]}}
    after:
      web: null
      front: {type: SecurityGroup}
      a: {type: Port, with: {network: "@net", security_groups: ["@front"]}}
  a server is replaced at its fixed address:
    before: &fixed
      <<: *routed
      live: *loose
      vm:
        type: OS::Nova::Server
        with: &at_address {<<: *small, networks: [{network: "@net", fixed_ip: 10.7.0.11, floating_ip: "@live"}]}
    after: {vm: {type: "OS::Nova::Server", with: {<<: *at_address, user_data: new}}}
    remade: [vm]
    interrupts: [vm]
  a server's own port becomes a resource:
    before: *fixed
    after: {a: *at11, vm: {type: "OS::Nova::Server", with: {<<: *small, networks: [{port: "@a", floating_ip: "@live"}]}}}
    interrupts: [vm]
  a new server takes the fixed and the floating address of another's old port:
    before:
      <<: *routed
      live: *loose
      a: *at11
      vm: {type: "OS::Nova::Server", with: {<<: *small, networks: [{port: "@a", floating_ip: "@live"}]}}
    after: {a: null, vm: *unplugged, web: {type: "OS::Nova::Server", with: *at_address}}
    interrupts: [a, vm]
  an associated server moves to another network with the same addresses:
    before:
      <<: *routed
      live: *loose
      vm: {type: "OS::Nova::Server", with: {<<: *small, networks: [{subnet: "@sub"}]}}
      link: {type: "OS::Nova::FloatingIPAssociation", with: {floating_ip: "@live", server_id: "@vm"}}
    after: {net: null, other: {type: Net}, sub: {type: Subnet, with: {network: "@other", cidr: 10.7.0.0/25}}}
    remade: [sub, uplink]
    interrupts: [link, uplink, vm]
  a server is renamed:
    before: *whole
    after:
      vm: null
      web: *on_a
      mount: {type: "OS::Cinder::VolumeAttachment", with: {instance_uuid: "@web", volume_id: "@disk"}}
    interrupts: [mount, vm]
  an attachment becomes a block device:
    before: {vm: *unplugged, disk: *disk, mount: *mount}
    after:
      mount: null
      vm: {type: "OS::Nova::Server", with: &with_disk {<<: *alone, block_device_mapping_v2: [{volume_id: "@disk", boot_index: -1}]}}
    remade: [vm]
    interrupts: [mount]
  a block device becomes an attachment:
    before: {vm: {type: "OS::Nova::Server", with: *with_disk}, disk: *disk}
    after: {vm: *unplugged, mount: *mount}
    remade: [vm]
    interrupts: [vm]
  an attached volume grows:
    before: {vm: *unplugged, disk: *disk, mount: *mount}
    after: {disk: {type: "OS::Cinder::Volume", with: {size: 2}}}
  a plugged port changes its kind of NIC:
    before: {<<: *plain, a: *port, vm: *on_a}
    after: {a: {type: Port, with: {network: "@net", fixed_ips: [{subnet: "@sub"}], "binding:vnic_type": smart-nic}}}
    interrupts: [vm]
  a plugged port gets a trunk:
    before: &to_trunk {<<: *plain, a: *port, b: *port, vm: *on_a}
    after: &trunk {trunk: {type: Trunk, with: {port: "@a", sub_ports: [{port: "@b", segmentation_type: vlan, segmentation_id: 7}]}}}
  a plugged port loses its trunk:
    before: {<<: [*to_trunk, *trunk]}
    after: {trunk: null}
    interrupts: [vm]
  a subport is plugged in itself:
    before: {<<: [*to_trunk, *trunk]}
    after: {trunk: {type: Trunk, with: {port: "@a"}}, other: *on_b}
    interrupts: [trunk]
  subnets swap ranges:
    before: {<<: *served, far: {type: Subnet, with: {network: "@net", cidr: 10.4.0.0/24}}}
    after: {<<: *moved, far: {type: Subnet, with: {network: "@net", cidr: 10.7.0.0/25}}}
    remade: [far, sub, uplink]
    interrupts: [a, far, live, sub, uplink]
  a subnet is renamed and narrowed:
    before: {<<: *routed, a: *at11, live: *to_a}
    after:
      sub: null
      lan: {type: Subnet, with: {network: "@net", cidr: 10.7.0.8/29}}
      uplink: {type: RouterInterface, with: {router: "@router", subnet: "@lan"}}
    remade: [uplink]
    interrupts: [a, live, uplink]

  a server's new zone does not exist:
    lab: true
    before: *whole
    after: {vm: {type: "OS::Nova::Server", with: {<<: *with_a, availability_zone: nowhere}}}
    fails: Nova has no availability zone nowhere
  Nova refuses the new server:
    lab: true
    before: *whole
    after: {vm: {type: "OS::Nova::Server", with: {<<: [*with_a, *no_such_group]}}}
    fails: back in service
  Nova refuses the new server on the boot volume:
    before: *booted
    after: {vm: {type: "OS::Nova::Server", with: {<<: [*from_root, *no_such_group]}}}
    remade: [vm]
    fails: back in service
  Neutron refuses the wider subnet:
    before: *served
    after: {sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.0/24, gateway_ip: 10.7.0.255}}}
    remade: [sub, uplink]
    fails: back in service
  Neutron refuses the new port:
    before: {<<: *served, a: *at11}
    after:
      a:
        type: Port
        with:
          network: "@net"
          fixed_ips: [{ip_address: 10.7.0.11}]
          mac_address: "fa:16:3e:00:00:72"
          value_specs: {no_such_field: 1}
    fails: back in service
  Neutron refuses the port's new address:
    before: {<<: *served, a: *at11}
    after: {a: {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.99.0.11}]}}}
    fails: 10.99.0.11
  Nova refuses the new key:
    before: {key: *key}
    after: {key: {type: "OS::Nova::KeyPair", with: {name: letting-go, public_key: ssh-rsa spoilt}}}
    fails: back in service
  Nova refuses the new server at the fixed address:
    before: *fixed
    after: {vm: {type: "OS::Nova::Server", with: {<<: [*at_address, *no_such_group]}}}
    fails: back in service
  Nova refuses the renamed server:
    before: *served
    after: {vm: null, web: {type: "OS::Nova::Server", with: {<<: [*with_a, *no_such_group]}}}
    fails: back in service
  Nova refuses the new server on a boot volume that goes with the old one:
    before:
      <<: *booted
      vm:
        type: OS::Nova::Server
        with: &with_root
          <<: *from_root
          block_device_mapping_v2: [{volume_id: "@root", boot_index: 0, delete_on_termination: true}]
    after: {vm: {type: "OS::Nova::Server", with: {<<: [*with_root, *no_such_group]}}}
    remade: [vm]
    fails: back in service
  Neutron refuses a port's address on the wider subnet:
    before: {<<: *served, a: *at11}
    after: {<<: *wider, a: {type: Port, with: {network: "@net", fixed_ips: [{ip_address: 10.99.0.11}]}}}
    remade: [sub, uplink]
    rolls_back: true
    fails: 10.99.0.11
  what a port waits for is refused while it has no address:
    before: {<<: *plain, a: *at11}
    after:
      <<: *wider
      far: {type: Net, with: {value_specs: {no_such_field: 1}}}
      a: {<<: *at11, depends_on: far}
    remade: [sub]
    rolls_back: true
    fails: no_such_field
  Neutron refuses the new router:
    before: *served
    after:
      router: null
      edge: {type: Router, with: {external_gateway_info: {network: private}}}
      uplink: {type: RouterInterface, with: {router: "@edge", subnet: "@sub"}}
    fails: external
  the new router has no way out:
    before: *served
    after:
      router: null
      edge: {type: Router}
      uplink: {type: RouterInterface, with: {router: "@edge", subnet: "@sub"}}
    rolls_back: true
    fails: not reachable
