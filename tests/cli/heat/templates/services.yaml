heat_template_version: 2021-04-16
parameters:
  domain: {type: string}
resources:
  zone:
    type: OS::Designate::Zone
    properties: {name: {get_param: domain}, email: a@example.org}
  www:
    type: OS::Designate::RecordSet
    properties: {zone: {get_resource: zone}, name: www, type: A, records: [192.0.2.1]}
  secret:
    type: OS::Barbican::Secret
    properties: {name: db, payload: correct horse, payload_content_type: text/plain}
  bundle:
    type: OS::Barbican::GenericContainer
    properties: {name: bundle, secrets: [{name: db, ref: {get_resource: secret}}]}
  key:
    type: OS::Barbican::Order
    properties: {name: key, type: key, algorithm: aes, bit_length: 256}
  share:
    type: OS::Manila::Share
    properties: {share_protocol: NFS, size: 1}
  box:
    type: OS::Swift::Container
  group:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 3, resource: {type: "OS::Neutron::SecurityGroup"}}
  grow:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: group}, adjustment_type: change_in_capacity, scaling_adjustment: 1}
  alarm:
    type: OS::Aodh::EventAlarm
    properties:
      event_type: compute.instance.update
      alarm_actions: [{get_attr: [grow, signal_url]}]
outputs:
  zone: {value: {get_resource: zone}}
  secret: {value: {get_resource: secret}}
  share: {value: {get_resource: share}}
  box: {value: {get_resource: box}}
