heat_template_version: 2021-04-16
description: Types that need an admin.

resources:
  flavor:
    type: OS::Nova::Flavor
    properties: {ram: 64, vcpus: 1, is_public: false, extra_specs: {tier: low}}
  volume_type:
    type: OS::Cinder::VolumeType
    properties: {name: {get_param: OS::stack_name}, is_public: false}
  policy: {type: OS::Neutron::QoSPolicy}
  limit:
    type: OS::Neutron::QoSBandwidthLimitRule
    properties: {policy: {get_resource: policy}, max_kbps: 1000}

outputs:
  references:
    value: [{get_resource: flavor}, {get_resource: volume_type}, {get_resource: policy}, {get_resource: limit}]
