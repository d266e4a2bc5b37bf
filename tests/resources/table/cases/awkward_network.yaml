# Neutron and Octavia, with awkward but valid values.
without:
  heat: Heat refuses or mangles some of these values.
  simulated: The point is what the real services make of the values.
  revert: The updates only try further spellings.
untried:
  OS::Neutron::Port propagate_uplink_status: The lab's Neutron lacks the extension.
rows:
  scope:
    type: OS::Neutron::AddressScope
    with: {name: Scöpe, ip_version: '4', shared: 'False', tenant_id: $project}
    update: {name: "Scope  2"}
  pool:
    type: OS::Neutron::SubnetPool
    with:
      name: Pöol
      prefixes: [10.64.128.7/17, 10.64.0.0/17]
      min_prefixlen: '8'
      default_prefixlen: 24
      max_prefixlen: 32
      default_quota: 600
      address_scope: "@scope"
      is_default: false
      shared: false
      tags: [b, a, b]
      tenant_id: $project
    update:
      name: "Pool  2"
      prefixes: [10.66.0.0/16, 10.64.0.0/16, 10.65.0.9/16]
      min_prefixlen: 16
      default_prefixlen: '25'
      max_prefixlen: 30
      default_quota: 384
      tags: [ü, " c "]
    respell: {prefixes: [10.65.0.0/16, 10.66.0.1/16, 10.64.0.0/16]}
  net:
    type: OS::Neutron::Net
    with:
      name: "Frönt  \"net\""
      admin_state_up: 'TRUE'
      shared: false
      port_security_enabled: 'true'
      dns_domain: ""
      dhcp_agent_ids: []
      availability_zone_hints: []
      tags: [Z, a, 1, a]
      tenant_id: $project
      value_specs: {mtu: '1400', description: " Ours\n"}
    update: {name: "Back & <net>", tags: [b, A], value_specs: {mtu: 1300, description: "Still  ours "}}
    respell: {tags: [A, b, b]}
  back:
    type: OS::Neutron::Net
    with:
      name: 123
      admin_state_up: false
      port_security_enabled: true
      tags: []
      value_specs: {mtu: 1280}
    update: {name: "", admin_state_up: true, port_security_enabled: false}
  subnet:
    type: OS::Neutron::Subnet
    with:
      name: A
      network: "@net"
      cidr: 10.71.1.0/20
      gateway_ip: 10.71.0.1
      enable_dhcp: 'False'
      allocation_pools: [{start: 10.71.3.0, end: 10.71.3.255}, {start: 10.71.2.0, end: 10.71.2.255}]
      dns_nameservers: [10.9.9.9, 10.8.8.8]
      host_routes: [{destination: 10.9.0.0/16, nexthop: 10.71.0.7}, {destination: 0.0.0.0/0, nexthop: 10.71.0.1}]
      tags: []
      tenant_id: $project
      value_specs: {service_types: []}
    update:
      name: 'true'
      enable_dhcp: true
      allocation_pools: [{start: 10.71.4.1, end: 10.71.4.1}, {start: 10.71.2.0, end: 10.71.3.255}]
      dns_nameservers: [10.8.8.8, 10.9.9.9, 10.1.1.1]
      host_routes: [{destination: 10.7.0.0/16, nexthop: 10.71.0.7}, {destination: 10.6.0.1/32, nexthop: 10.71.0.8}]
      tags: [x]
      value_specs: {description: " Ours "}
    respell:
      cidr: 10.71.0.0/20
      allocation_pools: [{start: 10.71.2.0, end: 10.71.3.255}, {start: 10.71.4.1, end: 10.71.4.1}]
      host_routes: [{destination: 10.6.0.1/32, nexthop: 10.71.0.8}, {destination: 10.7.0.0/16, nexthop: 10.71.0.7}]
  six:
    type: OS::Neutron::Subnet
    with:
      network: "@net"
      ip_version: 6
      cidr: "FD00:0001:0:0::5/64"
      gateway_ip: "FD00:0001::0001"
      allocation_pools: [{start: "FD00:1::0100", end: "FD00:1::FFFF"}]
      dns_nameservers: ["2001:DB8::0053"]
      host_routes: [{destination: "2001:DB8:0::/48", nexthop: "FD00:1::0009"}]
      ipv6_ra_mode: dhcpv6-stateful
      ipv6_address_mode: dhcpv6-stateful
    update:
      allocation_pools: [{start: "fd00:1:0::100", end: "fd00:1::0FFF"}]
      dns_nameservers: ["2001:0db8:0:0:0:0:0:54"]
    respell: {cidr: "fd00:1::/64", gateway_ip: "fd00:1::1", dns_nameservers: ["2001:db8::54"]}
  pooled:
    type: OS::Neutron::Subnet
    with:
      network: "@back"
      subnetpool: "@pool"
      prefixlen: '26'
      allocation_pools: []
      dns_nameservers: []
      host_routes: []
  automatic:
    type: OS::Neutron::Subnet
    with:
      network: "@back"
      ip_version: 6
      cidr: "fd00:2::/64"
      gateway_ip: auto
      ipv6_ra_mode: slaac
      ipv6_address_mode: slaac
    update: {gateway_ip: ""}
  grant:
    type: OS::Neutron::RBACPolicy
    with:
      object_type: network
      object_id: "@back"
      action: access_as_shared
      target_tenant: $project
      tenant_id: $project
    update: {target_tenant: AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA}
  group:
    type: OS::Neutron::SecurityGroup
    with:
      name: " Web "
      description: "Lets the web in.\n"
      stateful: 'true'
      rules:
        - {protocol: TCP, port_range_min: '22', port_range_max: 22, remote_ip_prefix: 10.1.2.3/8, description: " ssh "}
        - {protocol: 17, port_range_min: 1, port_range_max: 65535, remote_mode: remote_group_id}
        - {protocol: icmp, ethertype: IPv6, remote_ip_prefix: "::/0"}
        - {protocol: icmp, port_range_min: 0, port_range_max: 0}
        - {protocol: 0}
    update:
      name: Wéb
      description: $long
      rules:
        - {direction: egress, protocol: udp, ethertype: IPv6, remote_ip_prefix: "FD00:0001::7/64"}
        - {protocol: vrrp, remote_mode: remote_group_id, remote_group_id: "@other_group"}
    respell:
      rules:
        - {protocol: 112, remote_mode: remote_group_id, remote_group_id: "@other_group"}
        - {direction: egress, protocol: UDP, ethertype: IPv6, remote_ip_prefix: "fd00:1::/64"}
  other_group:
    type: OS::Neutron::SecurityGroup
    with: {description: "", rules: []}
  rule:
    type: OS::Neutron::SecurityGroupRule
    with:
      security_group: "@group"
      protocol: TCP
      direction: ingress
      ethertype: IPv6
      port_range_min: '443'
      port_range_max: 443
      remote_ip_prefix: "FD00:0001::5/64"
      description: " Secure\n"
    respell: {protocol: 6, remote_ip_prefix: "fd00:1::/64"}
  any_rule:
    type: OS::Neutron::SecurityGroupRule
    with: {security_group: "@other_group", protocol: "", remote_group: "@group", description: $long}
  port:
    type: OS::Neutron::Port
    with:
      name: Pört
      network: "@net"
      fixed_ips: [{subnet: "@six", ip_address: "FD00:1::000A"}, {ip_address: 10.71.0.10}]
      mac_address: FA-16-3E-0-A-0B
      security_groups: ["@group", default, "@group"]
      port_security_enabled: true
      allowed_address_pairs: [{ip_address: 10.71.0.99/24}, {ip_address: "FD00:1::0099", mac_address: "FA:16:3E:00:00:99"}]
      dns_name: ""
      replacement_policy: AUTO
      tags: [a]
      value_specs: {extra_dhcp_opts: [{opt_name: bootfile-name, opt_value: " pxe "}]}
    update:
      name: 'false'
      fixed_ips: [{ip_address: 10.71.0.10}, {subnet: "@six", ip_address: "FD00:1:0::B"}, {subnet: "@subnet"}]
      security_groups: ["@other_group", "@group"]
      allowed_address_pairs: [{ip_address: 10.71.0.98/32, mac_address: fa16.3e00.0098}, {ip_address: "FD00:0::/16"}]
      tags: []
      value_specs: {extra_dhcp_opts: [{opt_name: bootfile-name, opt_value: ipxe, ip_version: '4'}]}
    respell:
      fixed_ips: [{ip_address: 10.71.0.10}, {subnet: "@six", ip_address: "fd00:1::b"}, {subnet: "@subnet"}]
      mac_address: "fa:16:3e:00:0a:0b"
      security_groups: ["@group", "@other_group"]
      allowed_address_pairs: [{ip_address: "fd00::/16"}, {ip_address: 10.71.0.98/32, mac_address: "fa:16:3e:00:00:98"}]
  bare:
    type: OS::Neutron::Port
    with:
      network: "@back"
      no_fixed_ips: true
      security_groups: []
      allowed_address_pairs: []
      admin_state_up: false
      device_id: " Box "
      device_owner: Ours
      binding:vnic_type: direct
    update:
      no_fixed_ips: false
      admin_state_up: 'True'
      device_id: ""
      device_owner: ""
      binding:vnic_type: normal
  parent:
    type: OS::Neutron::Port
    with: {network: "@net", fixed_ips: []}
  child:
    type: OS::Neutron::Port
    with: {network: "@back", fixed_ips: [{subnet: "@pooled"}]}
  trunk:
    type: OS::Neutron::Trunk
    with:
      name: Trünk
      description: ""
      port: "@parent"
      sub_ports: [{port: "@child", segmentation_type: vlan, segmentation_id: '10'}]
      admin_state_up: true
    update:
      name: ""
      description: " Ours\n"
      sub_ports: [{port: "@child", segmentation_type: vlan, segmentation_id: 4094}]
      admin_state_up: false
  router:
    type: OS::Neutron::Router
    with:
      name: Röuter
      external_gateway_info: {network: public, external_fixed_ips: []}
      admin_state_up: true
      l3_agent_ids: []
      availability_zone_hints: []
      tags: [b, a]
      tenant_id: $project
      value_specs: {}
    update: {name: '1.0', tags: [a], value_specs: {description: $long}}
  interface:
    type: OS::Neutron::RouterInterface
    with: {router: "@router", subnet: "@subnet"}
  six_interface:
    type: OS::Neutron::RouterInterface
    with: {router: "@router", subnet: "@six"}
  other_router:
    type: OS::Neutron::Router
    with: {l3_agent_id: ""}
  gateway:
    type: OS::Neutron::RouterGateway
    with: {router_id: "@other_router", network: public}
  router_port:
    type: OS::Neutron::Port
    with: {network: "@net", fixed_ips: [{ip_address: 10.71.0.2}], device_id: "", device_owner: ""}
  by_port:
    type: OS::Neutron::RouterInterface
    with: {router: "@other_router", port: "@router_port"}
  route:
    type: OS::Neutron::ExtraRoute
    with: {router_id: "@router", destination: "2001:DB8:0:1::/64", nexthop: "FD00:1::0005"}
    respell: {destination: "2001:db8:0:1::/64", nexthop: "fd00:1::5"}
  routes:
    type: OS::Neutron::ExtraRouteSet
    with:
      router: "@router"
      routes: [{destination: 10.52.0.9/16, nexthop: 10.71.0.7}, {destination: 10.52.0.0/16, nexthop: 10.71.0.7}]
    update:
      routes:
        - {destination: 10.53.0.1/32, nexthop: 10.71.0.8}
        - {destination: "2001:DB8:0:2::/64", nexthop: "FD00:1::6"}
    respell:
      routes:
        - {destination: "2001:db8:0:2::/64", nexthop: "fd00:1::6"}
        - {destination: 10.53.0.1/32, nexthop: 10.71.0.8}
  address:
    type: OS::Neutron::FloatingIP
    with:
      floating_network: public
      floating_subnet: public-subnet
      port_id: "@port"
      fixed_ip_address: 10.71.0.10
      dns_name: ""
      dns_domain: ""
      value_specs: {description: " Ours "}
    update: {port_id: "", fixed_ip_address: ""}
  lone_address:
    type: OS::Neutron::FloatingIP
    with: {floating_network: public}
  association:
    type: OS::Neutron::FloatingIPAssociation
    with: {floatingip_id: "@lone_address", port_id: "@parent", fixed_ip_address: ""}
    update: {port_id: {get_attr: [balancer, vip_port_id]}, fixed_ip_address: 10.71.0.50}
  balancer:
    type: OS::Octavia::LoadBalancer
    with:
      name: " Bälancer "
      description: "Shares the load.\n"
      admin_state_up: 'false'
      vip_subnet: "@subnet"
      vip_address: 10.71.0.50
      provider: lab
      flavor: $balancer_flavor
      availability_zone: $balancer_zone
      tenant_id: $project
    update: {name: "", description: "", admin_state_up: true}
  listener:
    type: OS::Octavia::Listener
    with:
      name: ""
      description: " a "
      admin_state_up: true
      loadbalancer: "@balancer"
      protocol: HTTP
      protocol_port: '80'
      connection_limit: 0
      allowed_cidrs: [10.2.0.9/16, 10.1.0.0/16, 10.1.0.0/16]
      tenant_id: $project
    update:
      name: " Web "
      description: " b "
      connection_limit: "-1"
      allowed_cidrs: [0.0.0.0/0, 10.3.0.1/32]
    respell: {allowed_cidrs: [10.3.0.1/32, 0.0.0.0/0]}
  balanced:
    type: OS::Octavia::Pool
    with:
      name: " a "
      description: ""
      admin_state_up: true
      listener: "@listener"
      protocol: HTTP
      lb_algorithm: ROUND_ROBIN
      session_persistence: {type: APP_COOKIE, cookie_name: Sid}
      tls_enabled: false
    update:
      name: ""
      description: "b\n"
      lb_algorithm: SOURCE_IP
      session_persistence: {type: HTTP_COOKIE, cookie_name: ""}
      tls_enabled: 'true'
  policy:
    type: OS::Octavia::L7Policy
    with:
      name: " a "
      description: "a\n"
      admin_state_up: true
      listener: "@listener"
      action: REDIRECT_TO_URL
      redirect_url: "https://Example.ORG:443/a%20b/../c"
      redirect_pool: null
      position: 15
    update:
      name: ""
      description: ""
      action: REDIRECT_TO_POOL
      redirect_url: null
      redirect_pool: "@balanced"
      position: 3.0
  match:
    type: OS::Octavia::L7Rule
    at: load-balancer /lbaas/l7policies/@policy/rules/@
    with:
      l7policy: "@policy"
      type: HEADER
      compare_type: EQUAL_TO
      key: X-Mixed-Case
      value: 'TRUE'
      invert: 'true'
      admin_state_up: true
    update: {type: PATH, compare_type: REGEX, key: null, value: "^/A.*$", invert: false}
  six_balancer:
    type: OS::Octavia::LoadBalancer
    with: {vip_subnet: "@six", vip_address: "FD00:1::0050"}
    respell: {vip_address: "fd00:1::50"}
  shared_pool:
    type: OS::Octavia::Pool
    with: {loadbalancer: "@six_balancer", protocol: HTTP, lb_algorithm: LEAST_CONNECTIONS}
  secure:
    type: OS::Octavia::Listener
    with:
      loadbalancer: "@six_balancer"
      protocol: TERMINATED_HTTPS
      protocol_port: 443
      default_pool: "@shared_pool"
      allowed_cidrs: ["FD00:0001::5/64"]
      default_tls_container_ref: "http://keys.invalid/A"
      sni_container_refs: ["http://keys.invalid/z", "http://keys.invalid/y"]
    update: {allowed_cidrs: [], default_tls_container_ref: "http://keys.invalid/B", sni_container_refs: []}
  member:
    type: OS::Octavia::PoolMember
    at: load-balancer /lbaas/pools/@shared_pool/members/@
    with:
      pool: "@shared_pool"
      address: "FD00:1::00C8"
      protocol_port: '8080'
      subnet: "@six"
      weight: 0
      admin_state_up: false
      monitor_address: "FD00:1:0::C9"
      monitor_port: 8081
      tags: [b, a]
    update: {weight: '256', admin_state_up: true, tags: [" C ", b]}
    respell: {address: "fd00:1::c8", monitor_address: "fd00:1::c9", tags: [b, " C "]}
  monitor:
    type: OS::Octavia::HealthMonitor
    with:
      pool: "@shared_pool"
      type: HTTP
      delay: '5'
      timeout: 0
      max_retries: 1
      http_method: HEAD
      url_path: "/Health?a=B%20c"
      expected_codes: "202, 200"
      admin_state_up: false
      tenant_id: $project
    update:
      delay: 6
      timeout: 6
      max_retries: '10'
      http_method: GET
      url_path: /
      expected_codes: 200-204
      admin_state_up: true
