heat_template_version: 2021-04-16

parameters:
  cidr: {type: string}

resources:
  segment:
    type: lib/segment.yaml
    properties:
      cidr: {get_param: cidr}

outputs:
  gateway:
    value: {get_attr: [segment, gateway]}
