heat_template_version: 2021-04-16
description: A network with one subnet.

resources:
  net:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: net}
      cidr: 10.20.0.0/24

outputs:
  subnet:
    value: {get_resource: subnet}
