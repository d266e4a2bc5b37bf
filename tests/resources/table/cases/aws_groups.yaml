# CloudFormation's groups and users, and LBaaS. An InstanceGroup leaves the network to Nova, so this Stack makes none.
outputs:
  fixed: {get_attr: [fixed, InstanceList]}
  scaled: {get_attr: [scaled, InstanceList]}
  user: {get_attr: [key, UserName]}
  policy: "@access"
import_updates: {metadata: "Heat tags a group's first members with the resource's name, since it has no id yet."}
rows:
  launch:
    type: AWS::AutoScaling::LaunchConfiguration
    with: {ImageId: cirros, InstanceType: m1.tiny, UserData: echo one}
  fixed:
    type: OS::Heat::InstanceGroup
    depends_on: subnet
    with: {LaunchConfigurationName: "@launch", AvailabilityZones: [nova], Size: 1, Tags: [{Key: role, Value: web}]}
    update: {Size: 2}
    without: {heat: Heat 27 cannot boot an instance that names no subnet.}
  subnet: {type: Subnet, with: {network: private, cidr: 10.9.0.0/24}}
  scaled:
    type: AWS::AutoScaling::AutoScalingGroup
    with:
      LaunchConfigurationName: "@launch"
      AvailabilityZones: [nova]
      VPCZoneIdentifier: ["@subnet"]
      MinSize: 1
      MaxSize: 3
  grow:
    type: AWS::AutoScaling::ScalingPolicy
    with: {AutoScalingGroupName: "@scaled", AdjustmentType: ChangeInCapacity, ScalingAdjustment: 1}
    update: {ScalingAdjustment: 2}
  access: {type: OS::Heat::AccessPolicy, with: {AllowedResources: [scaled]}}
  user: {type: AWS::IAM::User, depends_on: access, with: {Policies: [access]}}
  key: {type: AWS::IAM::AccessKey, with: {UserName: "@user"}}
  balancer: &retired
    type: OS::Neutron::LBaaS::LoadBalancer
    with: {vip_subnet: private-subnet, name: old}
    without: {heat: Heat 27 makes nothing for it.}
  listener:
    <<: *retired
    type: OS::Neutron::LBaaS::Listener
    with: {loadbalancer: "@balancer", protocol: HTTP, protocol_port: 80}
  pool:
    <<: *retired
    type: OS::Neutron::LBaaS::Pool
    with: {listener: "@listener", protocol: HTTP, lb_algorithm: ROUND_ROBIN}
  member:
    <<: *retired
    type: OS::Neutron::LBaaS::PoolMember
    at: load-balancer /lbaas/pools/@pool/members/@
    with: {pool: "@pool", address: 10.0.0.50, protocol_port: 80, subnet: private-subnet}
    update: {weight: 2}
    then: {weight: 2}
  monitor:
    <<: *retired
    type: OS::Neutron::LBaaS::HealthMonitor
    with: {pool: "@pool", type: HTTP, delay: 5, timeout: 3, max_retries: 3}
  reject:
    <<: *retired
    type: OS::Neutron::LBaaS::L7Policy
    with: {listener: "@listener", action: REJECT}
  rule:
    <<: *retired
    type: OS::Neutron::LBaaS::L7Rule
    at: load-balancer /lbaas/l7policies/@reject/rules/@
    with: {l7policy: "@reject", type: PATH, compare_type: STARTS_WITH, value: /admin}
