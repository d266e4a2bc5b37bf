# What a plain member puts on a router: port forwardings and a VPN.
outputs:
  lifetime: {get_attr: [ike, lifetime]}
  peers: {get_attr: [connection, peer_cidrs]}
rows:
  net: {type: Net}
  subnet: {type: Subnet, with: {network: "@net", cidr: 10.1.0.0/24}}
  router: {type: Router, with: {external_gateway_info: {network: public}}}
  interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
  port: {type: Port, with: {network: "@net", fixed_ips: [{subnet: "@subnet", ip_address: 10.1.0.10}]}}
  other_port: {type: Port, with: {network: "@net", fixed_ips: [{subnet: "@subnet", ip_address: 10.1.0.11}]}}
  address: {type: FloatingIP, depends_on: interface, with: {floating_network: public}}
  forward:
    type: FloatingIPPortForward
    at: network /floatingips/@address/port_forwardings/@
    with: {floating_ip: "@address", protocol: tcp, external_port: 2222, internal_port: "@port", internal_ip_address: 10.1.0.10, internal_port_number: 22}
    shows: {protocol: tcp, external_port: 2222, internal_port_id: "@port", internal_port: 22}
    update: {protocol: udp, external_port: 53, internal_port: "@other_port", internal_ip_address: 10.1.0.11, internal_port_number: 5353}
    then: {protocol: udp, external_port: 53, internal_port_id: "@other_port", internal_port: 5353}
  ike:
    type: IKEPolicy
    with: {auth_algorithm: sha256, lifetime: {value: 7200}, phase1_negotiation_mode: main}
    shows: {pfs: group5, lifetime: {units: seconds, value: 7200}}
    without: {adoption: Neutron lets no marker on or off a policy that is in use.}
  ipsec:
    type: IPsecPolicy
    with: {auth_algorithm: sha512, encryption_algorithm: aes-256, pfs: group14, lifetime: {units: seconds, value: 600}, transform_protocol: ah, encapsulation_mode: transport}
    shows: {auth_algorithm: sha512, transform_protocol: ah}
    without: {adoption: Neutron lets no marker on or off a policy that is in use.}
  spare_ike:
    type: IKEPolicy
    with: {auth_algorithm: sha256}
    shows: {auth_algorithm: sha256, ike_version: v1, lifetime: {units: seconds, value: 3600}}
    update: {name: renamed, description: Ours, encryption_algorithm: aes-192, pfs: group2, ike_version: v2, lifetime: {units: seconds, value: 90}}
    then: {name: renamed, description: Ours, ike_version: v2, lifetime: {units: seconds, value: 90}}
  spare_ipsec:
    type: IPsecPolicy
    with: {auth_algorithm: sha256}
    shows: {auth_algorithm: sha256, encapsulation_mode: tunnel}
    update: {name: renamed, description: Ours}
    then: {name: renamed, description: Ours}
    replace: {pfs: group14}
  service:
    type: VPNService
    depends_on: interface
    with: {router: "@router", subnet: "@subnet"}
    shows: {router_id: "@router", admin_state_up: true}
    update: {name: renamed, description: Ours, admin_state_up: false}
    then: {name: renamed, description: Ours, admin_state_up: false}
  connection:
    type: IPsecSiteConnection
    with: {vpnservice_id: "@service", ikepolicy_id: "@ike", ipsecpolicy_id: "@ipsec", peer_address: 192.0.2.1, peer_id: far, peer_cidrs: [10.9.0.0/24, 10.8.0.0/24], psk: a secret word}
    shows: {psk: a secret word, mtu: 1500, admin_state_up: true}
    update: {name: renamed, description: Ours, admin_state_up: false}
    then: {name: renamed, description: Ours, admin_state_up: false}
    replace: {mtu: 1400, initiator: response-only}
  watched:
    type: IPsecSiteConnection
    with: {vpnservice_id: "@service", ikepolicy_id: "@ike", ipsecpolicy_id: "@ipsec", peer_address: 192.0.2.2, peer_id: near, peer_cidrs: [10.7.0.0/24], psk: another word, dpd: {actions: clear, interval: 10, timeout: 50}}
    shows: {dpd: {action: clear, interval: 10, timeout: 50}}
    without: {heat: Neutron refuses every dpd that Heat sends.}
