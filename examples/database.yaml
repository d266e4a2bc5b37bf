# Two Stacks. The database takes its network from the first one's outputs and its password from a Secret.
# The network's delete waits for the database's, and drift is undone.
apiVersion: v1
kind: Secret
metadata:
  name: database
stringData:
  password: change-me-before-use
---
apiVersion: hearth-operator.io/v1alpha1
kind: Stack
metadata:
  name: backend-network
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: demo}
  drift: Repair
  template: |
    heat_template_version: 2021-04-16

    resources:
      network:
        type: OS::Neutron::Net
        properties: {name: backend}

      subnet:
        type: OS::Neutron::Subnet
        properties:
          network: {get_resource: network}
          cidr: 10.30.0.0/24

    outputs:
      network:
        value: {get_resource: network}
---
apiVersion: hearth-operator.io/v1alpha1
kind: Stack
metadata:
  name: database
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: demo}
  approval: Destructive
  parametersFrom:
    - {name: network, stackOutputRef: {name: backend-network, output: network}}
    - {name: password, secretKeyRef: {name: database, key: password}}
  template: |
    heat_template_version: 2021-04-16

    parameters:
      network: {type: string}
      password: {type: string, hidden: true}
      image: {type: string, default: cirros}
      flavor: {type: string, default: m1.medium}

    resources:
      disk:
        type: OS::Cinder::Volume
        properties:
          size: 50
          image: {get_param: image}

      server:
        type: OS::Nova::Server
        properties:
          flavor: {get_param: flavor}
          networks: [network: {get_param: network}]
          block_device_mapping_v2:
            - {volume_id: {get_resource: disk}, boot_index: 0}
          user_data_format: RAW
          user_data:
            str_replace:
              params: {$PASSWORD: {get_param: password}}
              template: |
                #cloud-config
                packages: [postgresql]
                write_files:
                  - {path: /etc/database-password, permissions: "0600", content: "$PASSWORD"}

    outputs:
      host:
        value: {get_attr: [server, first_address]}
      url:
        value:
          make_url:
            scheme: postgresql
            username: app
            password: {get_param: password}
            host: {get_attr: [server, first_address]}
