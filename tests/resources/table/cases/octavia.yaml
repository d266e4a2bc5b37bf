# The Octavia types that a plain member can use.
outputs:
  address: {get_attr: [balancer, vip_address]}
rows:
  net: {type: Net}
  subnet: {type: Subnet, with: {network: "@net", cidr: 10.2.0.0/24}}
  balancer:
    type: OS::Octavia::LoadBalancer
    with: {vip_subnet: "@subnet", vip_address: 10.2.0.5}
    shows: {vip_address: 10.2.0.5}
    update: {name: front, description: For the shop}
    then: {name: front, description: For the shop}
  listener:
    type: OS::Octavia::Listener
    with: {loadbalancer: "@balancer", protocol: HTTP, protocol_port: 80}
    shows: {connection_limit: -1}
    update: {connection_limit: 7, allowed_cidrs: [10.0.0.0/8]}
    then: {connection_limit: 7, allowed_cidrs: [10.0.0.0/8]}
  pool:
    type: OS::Octavia::Pool
    with: {listener: "@listener", protocol: HTTP, lb_algorithm: ROUND_ROBIN}
    shows: {session_persistence: null}
    update: {lb_algorithm: SOURCE_IP, session_persistence: {type: APP_COOKIE, cookie_name: id}}
    then: {lb_algorithm: SOURCE_IP}
  member:
    type: OS::Octavia::PoolMember
    at: load-balancer /lbaas/pools/@pool/members/@
    with: {pool: "@pool", address: 10.2.0.11, protocol_port: 80, subnet: "@subnet"}
    shows: {weight: 1, tags: []}
    update: {weight: 9, tags: [blue]}
    then: {weight: 9, tags: [blue]}
    replace: {protocol_port: 81}
  monitor:
    type: OS::Octavia::HealthMonitor
    with: {pool: "@pool", type: HTTP, delay: 5, timeout: 5, max_retries: 3}
    shows: {url_path: /}
    update: {url_path: /up}
    then: {url_path: /up}
  policy:
    type: OS::Octavia::L7Policy
    with: {listener: "@listener", action: REJECT}
    shows: {action: REJECT, redirect_url: null}
    update: {action: REDIRECT_TO_URL, redirect_url: "https://example.org/"}
    then: {redirect_url: "https://example.org/"}
  rule:
    type: OS::Octavia::L7Rule
    at: load-balancer /lbaas/l7policies/@policy/rules/@
    with: {l7policy: "@policy", type: PATH, compare_type: STARTS_WITH, value: /a}
    shows: {type: PATH}
    update: {type: HEADER, key: X-A}
    then: {type: HEADER, key: X-A}
