# Updates in which the Stack's own objects stand in the way. Rows are as in tests/resources/neutron/scenario.py.
# `after` is laid over `before`, and null takes a resource out. `remade` lists the paths that get another object,
# and `interrupts` those that the plan says are interrupted. With `fails`, the cloud refuses the update in those words.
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
    before: {<<: *routed, a: *port, b: *port, live: *to_a, stage: *to_b}
    after: {live: *to_b, stage: *to_a}
    interrupts: [live, stage]
  associations swap ports:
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
    before: {<<: *routed, a: *at11, live: *to_a}
    after: {a: *at21}
    interrupts: [a, live]
  ports behind floating IPs swap addresses:
    before: {<<: *routed, a: *at11, b: *at21, live: *to_a, stage: *to_b}
    after: {a: *at21, b: *at11}
    interrupts: [a, b, live, stage]
  a subnet moves under a server's own port:
    before:
      <<: *plain
      vm: {type: "OS::Nova::Server", with: {<<: *small, networks: [{network: "@net"}]}}
    after: &moved {sub: {type: Subnet, with: {network: "@net", cidr: 10.4.0.0/24}}}
    remade: [sub]
    interrupts: [vm]
  a subnet moves under a server with a floating IP:
    before: *served
    after: *moved
    remade: [sub, uplink]
    interrupts: [a, live, uplink]
  a subnet is widened under a port:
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
    before: {<<: *plain, sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.9/24}}, a: *port}
    after: {sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.0/24}}}
  a gateway's address changes:
    before: {<<: *routed, a: *port, live: *to_a}
    after: {sub: {type: Subnet, with: {network: "@net", cidr: 10.7.0.0/25, gateway_ip: 10.7.0.126}}}
    interrupts: [live, uplink]
  an interface is renamed:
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

  a server's new zone does not exist:
    before: *whole
    after: {vm: {type: "OS::Nova::Server", with: {<<: *with_a, availability_zone: nowhere}}}
    fails: Nova has no availability zone nowhere
  Nova refuses the new server:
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
