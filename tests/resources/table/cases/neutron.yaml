# The Neutron types that a plain member can use.
outputs:
  subnets: {get_attr: [second, subnets, 0, cidr]}
  network: {get_attr: [second, network, status]}  # Heat goes on showing a network's old name
rows:
  scope:
    type: AddressScope
    shows: {ip_version: 4, shared: false}
    update: {name: renamed-scope}
    then: {name: renamed-scope}
  spare_scope:
    type: AddressScope
    with: {name: twin}
    shows: {name: twin}
    replace: {ip_version: 6}
  pool:
    type: SubnetPool
    with: {prefixes: [10.64.0.0/17, 10.64.128.0/17], min_prefixlen: 8, default_prefixlen: 24, max_prefixlen: 32, default_quota: 600}
    shows: {prefixes: [10.64.0.0/16], default_prefixlen: "24", address_scope_id: null, tags: []}
    update: {name: renamed, min_prefixlen: 16, default_prefixlen: 25, max_prefixlen: 30, default_quota: 900, tags: [a]}
    then: {name: renamed, min_prefixlen: "16", default_prefixlen: "25", max_prefixlen: "30", default_quota: 900, tags: [a]}
  scoped_pool:
    type: SubnetPool
    with: {prefixes: [10.65.0.0/16]}
    shows: {address_scope_id: null}
    update: {address_scope: "@scope"}
    then: {address_scope_id: "@scope"}
    without: {heat: Heat 27 fails with a TypeError when a pool gets an address scope.}
  net:
    type: Net
    with: {name: front, tags: [a, b], value_specs: {mtu: "1400", description: Ours}}
    shows: {name: front, tags: [a, b], mtu: 1400, description: Ours}
    update: {name: renamed, tags: [c], value_specs: {mtu: 1300, description: Still ours}}
    then: {name: renamed, tags: [c], mtu: 1300, description: Still ours}
  back:
    type: Net
    with: {value_specs: {mtu: 1300}}
    shows: {description: "", shared: false}
  spare_net:
    type: Net
    shows: {admin_state_up: true, port_security_enabled: true}
    update: {admin_state_up: false, port_security_enabled: false}
    then: {admin_state_up: false, port_security_enabled: false}
    replace: {tenant_id: "@project"}
  subnet:
    type: Subnet
    with: {network_id: "@net", cidr: 10.1.0.0/24, dns_nameservers: [10.9.9.9, 10.8.8.8]}
    shows: {network_id: "@net", gateway_ip: 10.1.0.1, dns_nameservers: [10.9.9.9, 10.8.8.8], host_routes: [], enable_dhcp: true, allocation_pools: [{start: 10.1.0.2, end: 10.1.0.254}]}
    update:
      name: renamed
      dns_nameservers: [10.8.8.8, 10.9.9.9]
      host_routes: [{destination: 10.7.0.0/16, nexthop: 10.1.0.7}]
      allocation_pools: [{start: 10.1.0.2, end: 10.1.0.200}]
      enable_dhcp: false
      tags: [a]
      value_specs: {description: Ours}
    then:
      name: renamed
      dns_nameservers: [10.8.8.8, 10.9.9.9]
      host_routes: [{destination: 10.7.0.0/16, nexthop: 10.1.0.7}]
      allocation_pools: [{start: 10.1.0.2, end: 10.1.0.200}]
      enable_dhcp: false
      tags: [a]
      description: Ours
  pooled:
    type: Subnet
    with: {network: "@back", subnetpool: "@pool", prefixlen: 26}
    shows: {cidr: 10.64.0.0/26, subnetpool_id: "@pool"}
  automatic:
    type: Subnet
    with: {network: "@net", cidr: "FD00:0001::/64", ip_version: 6, ipv6_ra_mode: slaac, ipv6_address_mode: slaac}
    shows: {cidr: "fd00:1::/64", ipv6_address_mode: slaac}
  isolated:
    type: Subnet
    with: {network: "@spare_net", cidr: 10.3.0.0/24, gateway_ip: null}
    shows: {gateway_ip: null, allocation_pools: [{start: 10.3.0.1, end: 10.3.0.254}]}
    replace: {cidr: 10.4.0.0/24, gateway_ip: 10.4.0.1}
  # Heat cannot make these changes.
  bare_net: {type: Net, without: {heat: It serves only rows that Heat is spared.}}
  unguarded:
    type: Port
    with: {network: "@bare_net", no_fixed_ips: true}
    shows: {port_security_enabled: true}
    update: {port_security_enabled: false}
    then: {port_security_enabled: false, security_groups: []}
    without: {heat: "Heat leaves the default group on the port, so Neutron refuses."}
  disabled_trunk:
    type: Trunk
    with: {port: "@unguarded"}
    update: {admin_state_up: false}
    then: {admin_state_up: false}
    without: {heat: Heat cannot delete a disabled trunk.}
  opened:
    type: Subnet
    with: {network: "@bare_net", cidr: 10.13.0.0/24, gateway_ip: null}
    update: {gateway_ip: 10.13.0.254}
    then: {gateway_ip: 10.13.0.254, allocation_pools: [{start: 10.13.0.1, end: 10.13.0.253}]}
    without: {heat: Heat does not take the new gateway out of the allocation pool.}
  grant:
    type: RBACPolicy
    with: {object_type: network, object_id: "@spare_net", action: access_as_shared, target_tenant: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
    shows: {object_id: "@spare_net", target_tenant: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
    update: {target_tenant: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb}
    then: {target_tenant: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb}
    replace: {}
  group:
    type: SecurityGroup
    with:
      description: Web
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: "22", remote_ip_prefix: 0.0.0.0/0}
        - {protocol: udp, port_range_min: 1, port_range_max: 65535, remote_mode: remote_group_id}
        - {protocol: icmp, ethertype: IPv6, description: Ping}
    shows: {description: Web, rules: [egress IPv4, egress IPv6, ingress IPv4 22, ingress IPv4 group, ingress IPv6 Ping]}
    update:
      name: renamed
      description: Shop
      rules:
        - {protocol: icmp, ethertype: IPv6, description: Pong}
        - {direction: egress, protocol: udp, port_range_min: 53, port_range_max: 53, remote_ip_prefix: 10.0.0.5/24}
    then: {name: renamed, description: Shop, rules: [egress IPv4 53, ingress IPv6 Pong]}
  repeating_group:
    type: SecurityGroup
    with:
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 0.0.0.0/0}
        - {protocol: 6, port_range_min: 22, port_range_max: 22}
    shows: {rules: [egress IPv4, egress IPv6, ingress IPv4 22, ingress IPv4 443]}
    update: {rules: [{direction: egress, protocol: udp, port_range_min: 53, port_range_max: 53}]}
    then: {rules: [egress IPv4 53, ingress IPv4 443]}
    without: {heat: "Heat sends both spellings of the rule, and Neutron refuses that."}
  added_rule:
    type: SecurityGroupRule
    with: {security_group: "@repeating_group", port_range_min: 443, port_range_max: 443}
    without:
      heat: Heat deletes it when the group's own rules change.
      adoption: &unadoptable A rule can neither lose its marker nor be adopted with one.
  plain_group: {type: SecurityGroup, without: {adoption: Its rule would be left behind.}}
  spare_group:
    type: SecurityGroup
    shows: {stateful: true, rules: [egress IPv4, egress IPv6]}
    update: {stateful: false}
    then: {stateful: false}
  rule:
    type: SecurityGroupRule
    with: {security_group: "@plain_group", port_range_min: 443, port_range_max: 443}
    shows: {protocol: tcp, security_group_id: "@plain_group"}
    replace: {protocol: udp}
    without: {adoption: *unadoptable}
  port:
    type: Port
    with: {network: "@net", fixed_ips: [{subnet_id: "@subnet", ip_address: 10.1.0.10}], security_groups: ["@group"]}
    shows: {ipv4: [10.1.0.10], security_groups: ["@group"], allowed_address_pairs: [], tags: []}
    update: {name: renamed, security_groups: [], tags: [a], allowed_address_pairs: [{ip_address: 10.1.0.99, mac_address: "fa:16:3e:00:00:99"}]}
    then: {name: renamed, security_groups: [], tags: [a], allowed_address_pairs: [{ip_address: 10.1.0.99, mac_address: "fa:16:3e:00:00:99"}]}
  second:
    type: Port
    with: {network: "@net", fixed_ips: [{ip_address: 10.1.0.11}, {ip_address: 10.1.0.12}]}
    shows: {ipv4: [10.1.0.11, 10.1.0.12]}
  third:
    type: Port
    with: {network: "@net", fixed_ips: [{ip_address: 10.1.0.30}]}  # a drawn one may be another port's
    shows: {network_id: "@net"}
  loose:
    type: Port
    with: {network: "@net", fixed_ips: [{ip_address: 10.1.0.20}], mac_address: "FA:16:3E:00:00:20"}
    shows: {ipv4: [10.1.0.20], mac_address: "fa:16:3e:00:00:20", port_security_enabled: true, admin_state_up: true, device_id: "", "binding:vnic_type": normal}
    update: {fixed_ips: [{ip_address: 10.1.0.21}], port_security_enabled: false, security_groups: [], admin_state_up: false, device_id: box, device_owner: ours, "binding:vnic_type": direct, value_specs: {description: Ours}}
    then: {ipv4: [10.1.0.21], port_security_enabled: false, security_groups: [], admin_state_up: false, device_id: box, device_owner: ours, "binding:vnic_type": direct, description: Ours}
    replace: {mac_address: "fa:16:3e:00:00:21"}
  child:
    type: Port
    depends_on: router_port  # or it may draw that one's address
    with: {network: "@back"}
    shows: {ipv4_count: 1}
    update: {no_fixed_ips: true}
    then: {ipv4_count: 0}
  other_child:
    type: Port
    with: {network: "@back", no_fixed_ips: true}
    shows: {fixed_ips: []}
  trunk:
    type: Trunk
    with: {port: "@third", sub_ports: [{port: "@child", segmentation_type: vlan, segmentation_id: 10}]}
    shows: {port_id: "@third", admin_state_up: true, sub_ports: [{port_id: "@child", segmentation_type: vlan, segmentation_id: 10}]}
    update: {name: renamed, description: Ours, sub_ports: [{port: "@other_child", segmentation_type: vlan, segmentation_id: 10}]}
    then: {name: renamed, description: Ours, sub_ports: [{port_id: "@other_child", segmentation_type: vlan, segmentation_id: 10}]}
  router:
    type: Router
    shows: {gateway: "@public", tags: [], next_hops: [10.1.0.5, 10.1.0.6, 10.1.0.7]}
    update: {name: renamed, tags: [a], value_specs: {description: Ours}}
    then: {name: renamed, tags: [a], description: Ours, gateway: "@public", next_hops: [10.1.0.5, 10.1.0.7, 10.1.0.8]}
  spare_router:
    type: Router
    shows: {gateway: null, admin_state_up: true}
    update: {external_gateway_info: {network: public}, admin_state_up: false}
    then: {gateway: "@public", admin_state_up: false}
  interface:
    type: RouterInterface
    with: {router_id: "@router", subnet_id: "@subnet"}
  router_port:
    type: Port
    with: {network: "@back", fixed_ips: [{ip_address: 10.64.0.40}]}
    shows: {device_id: "@spare_router"}
  by_port:
    type: RouterInterface
    with: {router: "@spare_router", port: "@router_port"}
  gateway:
    type: RouterGateway
    with: {router_id: "@router", network_id: public}
  route:
    type: ExtraRoute
    with: {router_id: "@router", destination: 10.50.0.0/16, nexthop: 10.1.0.5}
    replace: {destination: 10.55.0.0/16}
  routes:
    type: ExtraRouteSet
    with: {router: "@router", routes: [{destination: 10.51.0.0/16, nexthop: 10.1.0.6}, {destination: 10.52.0.0/16, nexthop: 10.1.0.7}]}
    update: {routes: [{destination: 10.52.0.0/16, nexthop: 10.1.0.7}, {destination: 10.53.0.0/16, nexthop: 10.1.0.8}]}
  address:
    type: FloatingIP
    with: {floating_network_id: public, port_id: "@port"}
    shows: {port_id: "@port", fixed_ip_address: 10.1.0.10}
    update: {port_id: "@second", fixed_ip_address: 10.1.0.12}
    then: {port_id: "@second", fixed_ip_address: 10.1.0.12}
  spare_address:
    type: FloatingIP
    with: {floating_network: public}
    replace: {value_specs: {description: Ours}}
  old_address:
    type: OS::Nova::FloatingIP
    with: {pool: public}
    shows: {port_id: "@third"}
    then: {port_id: "@second", fixed_ip_address: 10.1.0.11}
  association:
    type: FloatingIPAssociation
    depends_on: [interface, gateway]  # Heat does not wait for them by itself
    with: {floatingip_id: "@old_address", port_id: "@third"}
    update: {port_id: "@second", fixed_ip_address: 10.1.0.11}
  # Each new copy from here on needs something that the old one has.
  far_net: {type: Net, without: {heat: It fails when a replacement collides with the old copy.}}
  far_router: {type: Router, without: {heat: It serves only far_net.}}
  widened:
    type: Subnet
    with: {network: "@far_net", cidr: 10.5.0.0/24}
    replace: {cidr: 10.5.0.0/23}
  far_subnet: {type: Subnet, with: {network: "@far_net", cidr: 10.6.0.0/24}}
  far_port:
    type: Port
    with: {network: "@far_net", fixed_ips: [{ip_address: 10.6.0.40}]}
    replace: {mac_address: "fa:16:3e:00:00:40"}
  far_interface:
    type: RouterInterface
    with: {router: "@far_router", port: "@far_port"}
    replace: {}
