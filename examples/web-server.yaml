# One server behind a floating IP. The generated private key goes to the Secret web-server-access.
apiVersion: hearth-operator.io/v1alpha1
kind: Stack
metadata:
  name: web-server
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: demo}
  outputsSecretName: web-server-access
  parameters:
    image: cirros
    flavor: m1.small
    external_network: public
  template: |
    heat_template_version: 2021-04-16

    parameters:
      image: {type: string, constraints: [custom_constraint: glance.image]}
      flavor: {type: string, constraints: [custom_constraint: nova.flavor]}
      external_network: {type: string}
      admin_cidr: {type: string, default: 192.0.2.0/24, description: Who may log in.}

    resources:
      network:
        type: OS::Neutron::Net

      subnet:
        type: OS::Neutron::Subnet
        properties:
          network: {get_resource: network}
          cidr: 10.10.0.0/24

      router:
        type: OS::Neutron::Router
        properties:
          external_gateway_info: {network: {get_param: external_network}}

      uplink:
        type: OS::Neutron::RouterInterface
        properties:
          router: {get_resource: router}
          subnet: {get_resource: subnet}

      firewall:
        type: OS::Neutron::SecurityGroup
        properties:
          rules:
            - {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: {get_param: admin_cidr}}
            - {protocol: tcp, port_range_min: 443, port_range_max: 443}

      port:
        type: OS::Neutron::Port
        properties:
          network: {get_resource: network}
          security_groups: [get_resource: firewall]

      address:
        type: OS::Neutron::FloatingIP
        properties:
          floating_network: {get_param: external_network}
          port_id: {get_resource: port}

      key:
        type: OS::Nova::KeyPair
        properties:
          name: {get_param: OS::stack_name}
          save_private_key: true

      server:
        type: OS::Nova::Server
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          key_name: {get_resource: key}
          networks: [port: {get_resource: port}]
          user_data_format: RAW
          user_data: |
            #cloud-config
            packages: [nginx]

    outputs:
      address:
        value: {get_attr: [address, floating_ip_address]}
      private_key:
        value: {get_attr: [key, private_key]}
