heat_template_version: 2021-04-16

parameters:
  name:
    type: string
    default: empty

resources:
  volume:
    type: OS::Cinder::Volume
    properties:
      size: 1
  snapshot:
    type: Example::Cinder::Snapshot
    properties:
      volume: {get_resource: volume}
      name: {get_param: name}

outputs:
  size:
    value: {get_attr: [snapshot, size]}
