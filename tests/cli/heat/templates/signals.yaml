heat_template_version: 2021-04-16
description: The types that keep what they were sent, and those that live in the ledger alone.

resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  wait:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, timeout: 900}
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_SERVER_HEAT
  config:
    type: OS::Heat::SoftwareConfig
    properties: {config: "true", outputs: [{name: result}]}
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_resource: server}, config: {get_resource: config}, signal_transport: HEAT_SIGNAL}
  component:
    type: OS::Heat::SoftwareComponent
    properties: {configs: [{actions: [CREATE, UPDATE, DELETE], tool: script, config: "true"}]}
  components:
    type: OS::Heat::SoftwareDeploymentGroup
    properties: {servers: {one: {get_resource: server}}, config: {get_resource: component}, signal_transport: NO_SIGNAL}
  value:
    type: OS::Heat::Value
    properties: {value: 7}
  chain:
    type: OS::Heat::ResourceChain
    properties: {resources: [OS::Heat::None, OS::Heat::TestResource], concurrent: true}

outputs:
  server: {value: {get_resource: server}}
  data: {value: {get_attr: [wait, data]}}
  result: {value: {get_attr: [deployment, result]}}
  references: {value: [{get_resource: value}, {get_resource: deployment}, {get_attr: [chain, refs]}]}
