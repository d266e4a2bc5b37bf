# CloudFormation's groups and users. An InstanceGroup leaves the network to Nova, so this Stack makes none.
outputs:
  fixed: {get_attr: [fixed, InstanceList]}
  scaled: {get_attr: [scaled, InstanceList]}
  user: {get_attr: [key, UserName]}
  policy: "@access"
rows:
  launch:
    type: AWS::AutoScaling::LaunchConfiguration
    with: {ImageId: cirros, InstanceType: m1.tiny, UserData: echo one}
  fixed:
    type: OS::Heat::InstanceGroup
    with: {LaunchConfigurationName: "@launch", AvailabilityZones: [nova], Size: 1, Tags: [{Key: role, Value: web}]}
    update: {Size: 2}
  scaled:
    type: AWS::AutoScaling::AutoScalingGroup
    with: {LaunchConfigurationName: "@launch", AvailabilityZones: [nova], MinSize: 1, MaxSize: 3}
  grow:
    type: AWS::AutoScaling::ScalingPolicy
    with: {AutoScalingGroupName: "@scaled", AdjustmentType: ChangeInCapacity, ScalingAdjustment: 1}
    update: {ScalingAdjustment: 2}
  access: {type: OS::Heat::AccessPolicy, with: {AllowedResources: [fixed]}}
  user: {type: AWS::IAM::User, depends_on: access, with: {Policies: [access]}}
  key: {type: AWS::IAM::AccessKey, with: {UserName: "@user"}}
