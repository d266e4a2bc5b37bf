# The Neutron types and properties that need an admin.
admin: true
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
    replace: {tenant_id: "@project"}
  net:
    type: Net
    shows: {qos_policy_id: null}
    update: {qos_policy: "@empty_policy"}
    then: {qos_policy_id: "@empty_policy"}
  port:
    type: Port
    with: {network: "@net", qos_policy: "@empty_policy"}
    shows: {qos_policy_id: "@empty_policy"}
    update: {qos_policy: null}
    then: {qos_policy_id: null}
  router:
    type: Router
    with: {external_gateway_info: {network: public, enable_snat: true}}
    shows: {snat: true}
    update: {external_gateway_info: {network: public, enable_snat: false}}
    then: {snat: false}
    replace: {distributed: false}
