# Neutron and Octavia, as a plain member.
scope:
  type: OS::Neutron::AddressScope
  properties: {name: !in_turn [Scöpe, "Scope  2"], ip_version: "4", shared: "False", tenant_id: $project}
pool:
  type: OS::Neutron::SubnetPool
  properties:
    name: !in_turn [Pöol, "Pool  2"]
    prefixes: !in_turn [[10.64.128.7/17, 10.64.0.0/17], [10.66.0.0/16, 10.64.0.0/16, 10.65.0.9/16], [10.65.0.0/16, 10.66.0.1/16, 10.64.0.0/16]]
    min_prefixlen: !in_turn ["8", 16]
    default_prefixlen: !in_turn [24, "25"]
    max_prefixlen: !in_turn [32, 30]
    default_quota: !in_turn [600, 0600]
    address_scope: !in_turn [!ref scope, !ref scope]
    is_default: false
    shared: false
    tags: !in_turn [[b, a, b], ["ü", " c "]]
    tenant_id: $project
net:
  type: OS::Neutron::Net
  properties:
    name: !in_turn ["Frönt  \"net\"", "Back & <net>"]
    admin_state_up: "TRUE"
    shared: false
    port_security_enabled: "true"
    dns_domain: ""
    dhcp_agent_ids: []
    availability_zone_hints: []
    tags: !in_turn [[Z, a, 1, a], [b, A], [A, b, b]]
    tenant_id: $project
    value_specs: !in_turn [{mtu: "1400", description: " Ours\n"}, {mtu: 1300, description: "Still  ours "}]
back:
  type: OS::Neutron::Net
  properties:
    name: !in_turn [123, ""]
    admin_state_up: !in_turn [false, true]
    port_security_enabled: !in_turn [true, false]
    tags: []
    value_specs: {mtu: 1280}
subnet:
  type: OS::Neutron::Subnet
  properties:
    name: !in_turn [A, "true"]
    network: !ref net
    cidr: !in_turn [10.71.1.0/20, 10.71.1.0/20, 10.71.0.0/20]
    gateway_ip: 10.71.0.1
    enable_dhcp: !in_turn ["False", true]
    allocation_pools: !in_turn
      - [{start: 10.71.3.0, end: 10.71.3.255}, {start: 10.71.2.0, end: 10.71.2.255}]
      - [{start: 10.71.4.1, end: 10.71.4.1}, {start: 10.71.2.0, end: 10.71.3.255}]
      - [{start: 10.71.2.0, end: 10.71.3.255}, {start: 10.71.4.1, end: 10.71.4.1}]
    dns_nameservers: !in_turn [[10.9.9.9, 10.8.8.8], [10.8.8.8, 10.9.9.9, 10.1.1.1]]
    host_routes: !in_turn
      - [{destination: 10.9.0.0/16, nexthop: 10.71.0.7}, {destination: 0.0.0.0/0, nexthop: 10.71.0.1}]
      - [{destination: 10.7.0.0/16, nexthop: 10.71.0.7}, {destination: 10.6.0.1/32, nexthop: 10.71.0.8}]
      - [{destination: 10.6.0.1/32, nexthop: 10.71.0.8}, {destination: 10.7.0.0/16, nexthop: 10.71.0.7}]
    tags: !in_turn [[], [x]]
    tenant_id: $project
    value_specs: !in_turn [{service_types: []}, {description: " Ours "}]
six:
  type: OS::Neutron::Subnet
  properties:
    network: !ref net
    ip_version: 6
    cidr: !in_turn ["FD00:0001:0:0::5/64", "FD00:0001:0:0::5/64", "fd00:1::/64"]
    gateway_ip: !in_turn ["FD00:0001::0001", "FD00:0001::0001", "fd00:1::1"]
    allocation_pools: !in_turn [[{start: "FD00:1::0100", end: "FD00:1::FFFF"}], [{start: "fd00:1:0::100", end: "fd00:1::0FFF"}]]
    dns_nameservers: !in_turn [["2001:DB8::0053"], ["2001:0db8:0:0:0:0:0:54"], ["2001:db8::54"]]
    host_routes: [{destination: "2001:DB8:0::/48", nexthop: "FD00:1::0009"}]
    ipv6_ra_mode: dhcpv6-stateful
    ipv6_address_mode: dhcpv6-stateful
pooled:
  type: OS::Neutron::Subnet
  properties:
    network: !ref back
    subnetpool: !ref pool
    prefixlen: "26"
    allocation_pools: []
    dns_nameservers: []
    host_routes: []
automatic:
  type: OS::Neutron::Subnet
  properties:
    network: !ref back
    ip_version: 6
    cidr: "fd00:2::/64"
    gateway_ip: !in_turn [auto, ""]
    ipv6_ra_mode: slaac
    ipv6_address_mode: slaac
grant:
  type: OS::Neutron::RBACPolicy
  properties:
    object_type: network
    object_id: !ref back
    action: access_as_shared
    target_tenant: !in_turn [$project, AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA]
    tenant_id: $project
group:
  type: OS::Neutron::SecurityGroup
  properties:
    name: !in_turn [" Web ", "Wéb"]
    description: !in_turn ["Lets the web in.\n", $long]
    stateful: "true"
    rules: !in_turn
      - - {protocol: TCP, port_range_min: "22", port_range_max: 22, remote_ip_prefix: 10.1.2.3/8, description: " ssh "}
        - {protocol: 17, port_range_min: 1, port_range_max: 65535, remote_mode: remote_group_id}
        - {protocol: icmp, ethertype: IPv6, remote_ip_prefix: "::/0"}
        - {protocol: icmp, port_range_min: 0, port_range_max: 0}
        - {protocol: 0}
      - - {direction: egress, protocol: udp, ethertype: IPv6, remote_ip_prefix: "FD00:0001::7/64"}
        - {protocol: vrrp, remote_mode: remote_group_id, remote_group_id: !ref other_group}
      - - {protocol: 112, remote_mode: remote_group_id, remote_group_id: !ref other_group}
        - {direction: egress, protocol: UDP, ethertype: IPv6, remote_ip_prefix: "fd00:1::/64"}
other_group:
  type: OS::Neutron::SecurityGroup
  properties: {description: "", rules: []}
rule:
  type: OS::Neutron::SecurityGroupRule
  properties:
    security_group: !ref group
    protocol: !in_turn [TCP, TCP, 6]
    direction: ingress
    ethertype: IPv6
    port_range_min: "443"
    port_range_max: 443
    remote_ip_prefix: !in_turn ["FD00:0001::5/64", "FD00:0001::5/64", "fd00:1::/64"]
    description: " Secure\n"
any_rule:
  type: OS::Neutron::SecurityGroupRule
  properties: {security_group: !ref other_group, protocol: "", remote_group: !ref group, description: $long}
port:
  type: OS::Neutron::Port
  properties:
    name: !in_turn [Pört, "false"]
    network: !ref net
    fixed_ips: !in_turn
      - [{subnet: !ref six, ip_address: "FD00:1::000A"}, {ip_address: 10.71.0.10}]
      - [{ip_address: 10.71.0.10}, {subnet: !ref six, ip_address: "FD00:1:0::B"}, {subnet: !ref subnet}]
      - [{ip_address: 10.71.0.10}, {subnet: !ref six, ip_address: "fd00:1::b"}, {subnet: !ref subnet}]
    mac_address: !in_turn [FA-16-3E-0-A-0B, FA-16-3E-0-A-0B, "fa:16:3e:00:0a:0b"]
    security_groups: !in_turn [[!ref group, default, !ref group], [!ref other_group, !ref group], [!ref group, !ref other_group]]
    port_security_enabled: true
    allowed_address_pairs: !in_turn
      - [{ip_address: 10.71.0.99/24}, {ip_address: "FD00:1::0099", mac_address: "FA:16:3E:00:00:99"}]
      - [{ip_address: 10.71.0.98/32, mac_address: fa16.3e00.0098}, {ip_address: "FD00:0::/16"}]
      - [{ip_address: "fd00::/16"}, {ip_address: 10.71.0.98/32, mac_address: "fa:16:3e:00:00:98"}]
    dns_name: ""
    replacement_policy: AUTO
    tags: !in_turn [[a], []]
    value_specs: !in_turn
      - {extra_dhcp_opts: [{opt_name: bootfile-name, opt_value: " pxe "}]}
      - {extra_dhcp_opts: [{opt_name: bootfile-name, opt_value: ipxe, ip_version: "4"}]}
bare:
  type: OS::Neutron::Port
  properties:
    network: !ref back
    no_fixed_ips: !in_turn [true, false]
    security_groups: []
    allowed_address_pairs: []
    admin_state_up: !in_turn [false, "True"]
    device_id: !in_turn [" Box ", ""]
    device_owner: !in_turn [Ours, ""]
    binding:vnic_type: !in_turn [direct, normal]
parent: {type: OS::Neutron::Port, properties: {network: !ref net, fixed_ips: []}}
child: {type: OS::Neutron::Port, properties: {network: !ref back, fixed_ips: [{subnet: !ref pooled}]}}
trunk:
  type: OS::Neutron::Trunk
  properties:
    name: !in_turn [Trünk, ""]
    description: !in_turn ["", " Ours\n"]
    port: !ref parent
    sub_ports: [{port: !ref child, segmentation_type: vlan, segmentation_id: !in_turn ["10", 4094]}]
    admin_state_up: !in_turn [true, false]
router:
  type: OS::Neutron::Router
  properties:
    name: !in_turn [Röuter, "1.0"]
    external_gateway_info: {network: public, external_fixed_ips: []}
    admin_state_up: true
    l3_agent_ids: []
    availability_zone_hints: []
    tags: !in_turn [[b, a], [a]]
    tenant_id: $project
    value_specs: !in_turn [{}, {description: $long}]
interface: {type: OS::Neutron::RouterInterface, properties: {router: !ref router, subnet: !ref subnet}}
six_interface: {type: OS::Neutron::RouterInterface, properties: {router: !ref router, subnet: !ref six}}
other_router: {type: OS::Neutron::Router, properties: {l3_agent_id: ""}}
gateway: {type: OS::Neutron::RouterGateway, properties: {router_id: !ref other_router, network: public}}
router_port:
  type: OS::Neutron::Port
  properties: {network: !ref net, fixed_ips: [{ip_address: 10.71.0.2}], device_id: "", device_owner: ""}
by_port: {type: OS::Neutron::RouterInterface, properties: {router: !ref other_router, port: !ref router_port}}
route:
  type: OS::Neutron::ExtraRoute
  properties:
    router_id: !ref router
    destination: !in_turn ["2001:DB8:0:1::/64", "2001:DB8:0:1::/64", "2001:db8:0:1::/64"]
    nexthop: !in_turn ["FD00:1::0005", "FD00:1::0005", "fd00:1::5"]
routes:
  type: OS::Neutron::ExtraRouteSet
  properties:
    router: !ref router
    routes: !in_turn
      - [{destination: 10.52.0.9/16, nexthop: 10.71.0.7}, {destination: 10.52.0.0/16, nexthop: 10.71.0.7}]
      - [{destination: 10.53.0.1/32, nexthop: 10.71.0.8}, {destination: "2001:DB8:0:2::/64", nexthop: "FD00:1::6"}]
      - [{destination: "2001:db8:0:2::/64", nexthop: "fd00:1::6"}, {destination: 10.53.0.1/32, nexthop: 10.71.0.8}]
address:
  type: OS::Neutron::FloatingIP
  properties:
    floating_network: public
    floating_subnet: public-subnet
    port_id: !in_turn [!ref port, ""]
    fixed_ip_address: !in_turn [10.71.0.10, ""]
    dns_name: ""
    dns_domain: ""
    value_specs: {description: " Ours "}
lone_address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
association:
  type: OS::Neutron::FloatingIPAssociation
  properties:
    floatingip_id: !ref lone_address
    port_id: !in_turn [!ref parent, {get_attr: [balancer, vip_port_id]}]
    fixed_ip_address: !in_turn ["", 10.71.0.50]
balancer:
  type: OS::Octavia::LoadBalancer
  properties:
    name: !in_turn [" Bälancer ", ""]
    description: !in_turn ["Shares the load.\n", ""]
    admin_state_up: !in_turn ["false", true]
    vip_subnet: !ref subnet
    vip_address: 10.71.0.50
    provider: lab
    flavor: $balancer_flavor
    availability_zone: $balancer_zone
    tenant_id: $project
listener:
  type: OS::Octavia::Listener
  properties:
    name: !in_turn ["", " Web "]
    description: !in_turn [" a ", " b "]
    admin_state_up: true
    loadbalancer: !ref balancer
    protocol: HTTP
    protocol_port: "80"
    connection_limit: !in_turn [0, "-1"]
    allowed_cidrs: !in_turn [[10.2.0.9/16, 10.1.0.0/16, 10.1.0.0/16], [0.0.0.0/0, 10.3.0.1/32], [10.3.0.1/32, 0.0.0.0/0]]
    tenant_id: $project
balanced:
  type: OS::Octavia::Pool
  properties:
    name: !in_turn [" a ", ""]
    description: !in_turn ["", "b\n"]
    admin_state_up: true
    listener: !ref listener
    protocol: HTTP
    lb_algorithm: !in_turn [ROUND_ROBIN, SOURCE_IP]
    session_persistence: !in_turn [{type: APP_COOKIE, cookie_name: Sid}, {type: HTTP_COOKIE, cookie_name: ""}]
    tls_enabled: !in_turn [false, "true"]
policy:
  type: OS::Octavia::L7Policy
  properties:
    name: !in_turn [" a ", ""]
    description: !in_turn ["a\n", ""]
    admin_state_up: true
    listener: !ref listener
    action: !in_turn [REDIRECT_TO_URL, REDIRECT_TO_POOL]
    redirect_url: !in_turn ["https://Example.ORG:443/a%20b/../c", null]
    redirect_pool: !in_turn [null, !ref balanced]
    position: !in_turn [15, 3.0]
match:
  type: OS::Octavia::L7Rule
  properties:
    l7policy: !ref policy
    type: !in_turn [HEADER, PATH]
    compare_type: !in_turn [EQUAL_TO, REGEX]
    key: !in_turn [X-Mixed-Case, null]
    value: !in_turn ["TRUE", "^/A.*$"]
    invert: !in_turn ["true", false]
    admin_state_up: true
# A second load balancer, since each takes one change at a time.
six_balancer:
  type: OS::Octavia::LoadBalancer
  properties: {vip_subnet: !ref six, vip_address: !in_turn ["FD00:1::0050", "FD00:1::0050", "fd00:1::50"]}
shared_pool:
  type: OS::Octavia::Pool
  properties: {loadbalancer: !ref six_balancer, protocol: HTTP, lb_algorithm: LEAST_CONNECTIONS}
secure:
  type: OS::Octavia::Listener
  properties:
    loadbalancer: !ref six_balancer
    protocol: TERMINATED_HTTPS
    protocol_port: 443
    default_pool: !ref shared_pool
    allowed_cidrs: !in_turn [["FD00:0001::5/64"], []]
    default_tls_container_ref: !in_turn ["http://keys.invalid/A", "http://keys.invalid/B"]
    sni_container_refs: !in_turn [["http://keys.invalid/z", "http://keys.invalid/y"], []]
member:
  type: OS::Octavia::PoolMember
  properties:
    pool: !ref shared_pool
    address: !in_turn ["FD00:1::00C8", "FD00:1::00C8", "fd00:1::c8"]
    protocol_port: "8080"
    subnet: !ref six
    weight: !in_turn [0, "256"]
    admin_state_up: !in_turn [false, true]
    monitor_address: !in_turn ["FD00:1:0::C9", "FD00:1:0::C9", "fd00:1::c9"]
    monitor_port: 8081
    tags: !in_turn [[b, a], [" C ", b], [b, " C "]]
monitor:
  type: OS::Octavia::HealthMonitor
  properties:
    pool: !ref shared_pool
    type: HTTP
    delay: !in_turn ["5", 6]
    timeout: !in_turn [0, 6]
    max_retries: !in_turn [1, "10"]
    http_method: !in_turn [HEAD, GET]
    url_path: !in_turn ["/Health?a=B%20c", /]
    expected_codes: !in_turn ["202, 200", 200-204]
    admin_state_up: !in_turn [false, true]
    tenant_id: $project
