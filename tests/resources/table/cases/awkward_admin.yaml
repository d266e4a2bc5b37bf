# What needs an admin, with awkward but valid values. Nothing is public, since other tests share the cloud.
admin: true
without:
  heat: Heat refuses or mangles some of these values.
  simulated: The point is what the real services make of the values.
  revert: The updates only try further spellings.
rows:
  policy:
    type: OS::Neutron::QoSPolicy
    with: {name: Slöw, description: "Slow.\n", shared: 'false', tenant_id: $project}
    update: {name: "", description: $long}
  limit:
    type: OS::Neutron::QoSBandwidthLimitRule
    at: network /qos/policies/@policy/bandwidth_limit_rules/@
    with: {policy: "@policy", max_kbps: '1000', max_burst_kbps: 0, direction: egress, tenant_id: $project}
    update: {max_kbps: 0, max_burst_kbps: '50', direction: ingress}
  mark:
    type: OS::Neutron::QoSDscpMarkingRule
    at: network /qos/policies/@policy/dscp_marking_rules/@
    with: {policy: "@policy", dscp_mark: "0", tenant_id: $project}
  bandwidth:
    type: OS::Neutron::QoSMinimumBandwidthRule
    at: network /qos/policies/@policy/minimum_bandwidth_rules/@
    with: {policy: "@policy", min_kbps: "0", tenant_id: $project}
  packets:
    type: OS::Neutron::QoSMinimumPacketRateRule
    at: network /qos/policies/@policy/minimum_packet_rate_rules/@
    with: {policy: "@policy", min_kpps: "0", tenant_id: $project}
  label:
    type: OS::Neutron::MeteringLabel
    with: {name: "Läbel", description: $long}
  meter:
    type: OS::Neutron::MeteringRule
    with: {metering_label_id: "@label", remote_ip_prefix: "FD00:0001::5/64", excluded: "False"}
  empty_policy:
    type: OS::Neutron::QoSPolicy
  tunnel:
    type: OS::Neutron::ProviderNet
    with:
      name: Tünnel
      admin_state_up: false
      port_security_enabled: true
      dns_domain: ""
      tags: [b, a]
      tenant_id: $project
      network_type: vxlan
      segmentation_id: 0$number
      physical_network: ""
      router_external: false
      shared: false
      availability_zone_hints: []
    update: {name: "", admin_state_up: true, port_security_enabled: 'False', tags: []}
    respell: {segmentation_id: $number}
  flat:
    type: OS::Neutron::ProviderNet
    with: {network_type: flat, physical_network: Wire-$project, shared: false}
  net:
    type: OS::Neutron::Net
    with: {qos_policy: ""}
    update: {qos_policy: "@empty_policy"}
  subnet:
    type: OS::Neutron::Subnet
    with: {network: "@net", cidr: 10.73.0.0/24}
  port:
    type: OS::Neutron::Port
    with: {network: "@net", qos_policy: "@empty_policy"}
    update: {qos_policy: ""}
  router:
    type: OS::Neutron::Router
    with:
      distributed: false
      ha: false
      external_gateway_info: {network: public, enable_snat: 'true', external_fixed_ips: [{subnet: public-subnet, ip_address: $gateway_address}]}
    update:
      external_gateway_info: {network: public, enable_snat: false, external_fixed_ips: [{subnet: public-subnet, ip_address: $gateway_address}]}
  address:
    type: OS::Neutron::FloatingIP
    with: {floating_network: public, floating_ip_address: $public_address}
  flavor:
    type: OS::Nova::Flavor
    with:
      name: "Ödd  $project"
      flavorid: "Id $project"
      ram: '64'
      vcpus: 1
      disk: 0
      swap: 0
      ephemeral: 0
      rxtx_factor: 1
      extra_specs: {"Mixed:Case": " a ", number: 1, truth: true}
      is_public: false
      tenants: [$project, $project]
    update: {extra_specs: {number: 1.5}, tenants: []}
  kind:
    type: OS::Cinder::VolumeType
    with:
      name: " Kïnd $project "
      description: " Of a kind. "
      metadata: {"Mixed:Case": " a ", number: 1, truth: true}
      is_public: false
      projects: [$project, $project]
    update: {name: "Kind $project\n", description: "  Another. ", metadata: {number: 2}, projects: []}
    respell: {description: Another.}
  server:
    type: OS::Nova::Server
    with:
      flavor: m1.tiny
      image: cirros
      networks: [{subnet: "@subnet", port_extra_properties: {qos_policy: "@empty_policy"}}]
