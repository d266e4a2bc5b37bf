# A group of nested stacks, read from a ConfigMap. Change `count` and apply again to scale it.
# A change to the members reaches one at a time. Removing one deletes a volume, so it waits for approval.
apiVersion: v1
kind: ConfigMap
metadata:
  name: worker-pool
data:
  pool.yaml: |
    heat_template_version: 2021-04-16

    parameters:
      count: {type: number, constraints: [range: {min: 1, max: 50}]}

    resources:
      workers:
        type: OS::Heat::ResourceGroup
        update_policy:
          rolling_update: {max_batch_size: 1, pause_time: 30}
        properties:
          count: {get_param: count}
          resource_def:
            type: worker.yaml
            properties: {name: worker-%index%}

    outputs:
      addresses:
        value: {get_attr: [workers, address]}

  worker.yaml: |
    heat_template_version: 2021-04-16

    parameters:
      name: {type: string}
      image: {type: string, default: cirros}
      flavor: {type: string, default: m1.medium}
      network: {type: string, default: private}

    resources:
      server:
        type: OS::Nova::Server
        properties:
          name: {get_param: name}
          image: {get_param: image}
          flavor: {get_param: flavor}
          networks: [network: {get_param: network}]

      scratch:
        type: OS::Cinder::Volume
        properties: {size: 20}

      mount:
        type: OS::Cinder::VolumeAttachment
        properties:
          instance_uuid: {get_resource: server}
          volume_id: {get_resource: scratch}

    outputs:
      address:
        value: {get_attr: [server, first_address]}
---
apiVersion: hearth-operator.io/v1alpha1
kind: Stack
metadata:
  name: worker-pool
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: demo}
  source: {kind: ConfigMap, name: worker-pool, path: pool.yaml}
  parameters:
    count: 3
