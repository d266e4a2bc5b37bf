heat_template_version: 2021-04-16

parameters:
  label: {type: string}
  greeting: {type: string}

resources:
  volume:
    type: OS::Cinder::Volume
    properties: {size: 1, name: {get_param: label}, description: {get_param: greeting}}

outputs:
  stack: {value: [{get_param: OS::stack_name}, {get_param: OS::stack_id}]}
