heat_template_version: 2021-04-16

parameters:
  cidr: {type: string}

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: {get_param: cidr}

outputs:
  gateway:
    value: {get_attr: [subnet, gateway_ip]}
