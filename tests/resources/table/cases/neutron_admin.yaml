# The Neutron types and properties that need an admin.
admin: true
outputs:
  first_segment: {get_attr: [routed, segments, 0, network_type]}
rows:
  policy:
    type: QoSPolicy
    with: {name: slow}
    shows: {name: slow, description: "", shared: false}
    update: {name: slower, description: Ours, shared: true}
    then: {name: slower, description: Ours, shared: true}
  limit:
    type: QoSBandwidthLimitRule
    at: network /qos/policies/@policy/bandwidth_limit_rules/@
    with: {policy: "@policy", max_kbps: 1000}
    shows: {max_kbps: 1000, max_burst_kbps: 0, direction: egress}
    update: {max_kbps: 500, max_burst_kbps: 50, direction: ingress}
    then: {max_kbps: 500, max_burst_kbps: 50, direction: ingress}
  moved_limit:
    type: QoSBandwidthLimitRule
    at: nowhere
    with: {policy: "@spare_policy", max_kbps: 1000}
    replace: {policy: "@last_policy"}
  spare_policy:
    type: QoSPolicy
  last_policy:
    type: QoSPolicy
  # The lab's drivers refuse a policy that has a bandwidth rule.
  empty_policy:
    type: QoSPolicy
  provider:
    type: ProviderNet
    with: {network_type: vxlan, segmentation_id: $number, shared: false}
    shows: {admin_state_up: true, port_security_enabled: true, tags: []}
    update: {name: renamed, admin_state_up: false, port_security_enabled: false, tags: [a]}
    then: {name: renamed, admin_state_up: false, port_security_enabled: false, tags: [a]}
  same_tunnel:
    type: ProviderNet
    with: {network_type: vxlan, segmentation_id: 3$number, shared: false}
    replace: {tenant_id: "@project"}
    without: {heat: It fails when a replacement collides with the old copy.}
  net:
    type: Net
    shows: {qos_policy_id: null}
    update: {qos_policy: "@empty_policy"}
    then: {qos_policy_id: "@empty_policy"}
  port:
    type: Port
    with: {network: "@net", qos_policy: "@empty_policy"}
    shows: {qos_policy_id: "@empty_policy"}
  freed_port:
    type: Port
    with: {network: "@net", qos_policy: "@empty_policy"}
    update: {qos_policy: null}
    then: {qos_policy_id: null}
    without: {heat: Heat refuses a null here.}
  router:
    type: Router
    with: {external_gateway_info: {network: public, enable_snat: true}}
    shows: {snat: true}
    update: {external_gateway_info: {network: public, enable_snat: false}}
    then: {snat: false}
    replace: {distributed: false}
  mark:
    type: QoSDscpMarkingRule
    at: network /qos/policies/@policy/dscp_marking_rules/@
    with: {policy: "@policy", dscp_mark: 8}
    shows: {dscp_mark: 8}
    update: {dscp_mark: 46}
    then: {dscp_mark: 46}
  bandwidth:
    type: QoSMinimumBandwidthRule
    at: network /qos/policies/@policy/minimum_bandwidth_rules/@
    with: {policy: "@policy", min_kbps: 100}
    shows: {min_kbps: 100, direction: egress}
    update: {min_kbps: 200, direction: ingress}
    then: {min_kbps: 200, direction: ingress}
  packets:
    type: QoSMinimumPacketRateRule
    at: network /qos/policies/@policy/minimum_packet_rate_rules/@
    with: {policy: "@policy", min_kpps: 10}
    shows: {min_kpps: 10, direction: egress}
    update: {min_kpps: 20, direction: any}
    then: {min_kpps: 20, direction: any}
  routed: {type: Net}
  segment:
    type: Segment
    with: {network: "@routed", network_type: flat, physical_network: $unique}
    shows: {network_id: "@routed", physical_network: $unique, description: ""}
    update: {name: renamed, description: Ours}
    then: {name: renamed, description: Ours}
  tunnel:
    type: Segment
    with: {network: "@routed", network_type: vxlan, segmentation_id: 1$number}
    replace: {segmentation_id: 2$number}
    unlike_heat: {segmentation_id: Each project draws its own.}
  on_segment:
    type: Subnet
    with: {network: "@routed", cidr: 10.4.0.0/24, segment: "@segment"}
    shows: {segment_id: "@segment"}
  label:
    type: MeteringLabel
    with: {name: web, description: Ours, shared: false}
    shows: {name: web, description: Ours}
    without: {adoption: A label can neither lose its marker nor be adopted with one.}
  meter:
    type: MeteringRule
    with: {metering_label_id: "@label", remote_ip_prefix: 10.5.0.0/24, direction: egress, excluded: true}
    shows: {remote_ip_prefix: 10.5.0.0/24, direction: egress, excluded: true}
    replace: {remote_ip_prefix: 10.6.0.0/24}
