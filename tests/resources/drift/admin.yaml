# What needs an admin. Nothing here is public, since other tests share the cloud.
policy:
  type: OS::Neutron::QoSPolicy
  properties:
    name: !in_turn [Slöw, ""]
    description: !in_turn ["Slow.\n", $long]
    shared: "false"
    tenant_id: $project
limit:
  type: OS::Neutron::QoSBandwidthLimitRule
  properties:
    policy: !ref policy
    max_kbps: !in_turn ["1000", 0]
    max_burst_kbps: !in_turn [0, "50"]
    direction: !in_turn [egress, ingress]
    tenant_id: $project
empty_policy: {type: OS::Neutron::QoSPolicy}
tunnel:
  type: OS::Neutron::ProviderNet
  properties:
    name: !in_turn [Tünnel, ""]
    admin_state_up: !in_turn [false, true]
    port_security_enabled: !in_turn [true, "False"]
    dns_domain: ""
    tags: !in_turn [[b, a], []]
    tenant_id: $project
    network_type: vxlan
    segmentation_id: !in_turn ["0$vni", "0$vni", "$vni"]
    physical_network: ""
    router_external: false
    shared: false
    availability_zone_hints: []
flat:
  type: OS::Neutron::ProviderNet
  properties: {network_type: flat, physical_network: "Wire-$project", shared: false}
net: {type: OS::Neutron::Net, properties: {qos_policy: !in_turn ["", !ref empty_policy]}}
subnet: {type: OS::Neutron::Subnet, properties: {network: !ref net, cidr: 10.73.0.0/24}}
port:
  type: OS::Neutron::Port
  properties:
    network: !ref net
    qos_policy: !in_turn [!ref empty_policy, ""]
router:
  type: OS::Neutron::Router
  properties:
    distributed: false
    ha: false
    external_gateway_info:
      network: public
      enable_snat: !in_turn ["true", false]
      external_fixed_ips: [{subnet: public-subnet, ip_address: $gateway_address}]
address:
  type: OS::Neutron::FloatingIP
  properties: {floating_network: public, floating_ip_address: $public_address}
flavor:
  type: OS::Nova::Flavor
  properties:
    name: "Ödd  $project"
    flavorid: "Id $project"
    ram: "64"
    vcpus: 1
    disk: 0
    swap: 0
    ephemeral: 0
    rxtx_factor: 1
    extra_specs: !in_turn [{"Mixed:Case": " a ", number: 1, truth: true}, {number: 1.5}]
    is_public: false
    tenants: !in_turn [[$project, $project], []]
kind:
  type: OS::Cinder::VolumeType
  properties:
    name: !in_turn [" Kïnd $project ", "Kind $project\n"]
    description: !in_turn [" Of a kind. ", "  Another. ", "Another."]
    metadata: !in_turn [{"Mixed:Case": " a ", number: 1, truth: true}, {number: 2}]
    is_public: false
    projects: !in_turn [[$project, $project], []]
server:
  type: OS::Nova::Server
  properties:
    flavor: m1.tiny
    image: cirros
    networks: [{subnet: !ref subnet, port_extra_properties: {qos_policy: !ref empty_policy}}]
