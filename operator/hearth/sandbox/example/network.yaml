heat_template_version: 2021-04-16
description: A private network with a route to the outside.

resources:
  private:
    type: subnet.yaml

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: public}

  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_attr: [private, subnet]}

outputs:
  subnet:
    value: {get_attr: [private, subnet]}
