heat_template_version: 2021-04-16
description: Two web servers and a database, on a network that a nested stack makes.

parameters:
  image: {type: string, default: cirros}
  flavor: {type: string, default: m1.small}

resources:
  network:
    type: network.yaml

  web:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Nova::Server
        properties:
          name: web-%index%
          image: {get_param: image}
          flavor: {get_param: flavor}
          networks:
            - subnet: {get_attr: [network, subnet]}

  database:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - subnet: {get_attr: [network, subnet]}

  data:
    type: OS::Cinder::Volume
    properties: {size: 10}

  data_attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: database}
      volume_id: {get_resource: data}

outputs:
  web_addresses:
    value: {get_attr: [web, first_address]}
  subnet:
    value: {get_attr: [network, subnet]}
