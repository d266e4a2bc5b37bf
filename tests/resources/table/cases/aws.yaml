# CloudFormation's names for networks, servers and volumes.
outputs:
  address: {get_attr: [interface, PrivateIpAddress]}
  reached: {get_attr: [plugged, PrivateIp]}
  zone: {get_attr: [plugged, AvailabilityZone]}
  subnet_zone: {get_attr: [front, AvailabilityZone]}
  allocation: {get_attr: [moving, AllocationId]}
  public: "@moving"
rows:
  vpc: {type: AWS::EC2::VPC, with: {CidrBlock: 10.1.0.0/16}}
  tagged_vpc: &tagged
    type: AWS::EC2::VPC
    with: {Tags: &tags [{Key: team, Value: web}]}
    shows: {tags: [team=web]}
    without: {heat: Heat drops the tags.}
  tagged_subnet: {<<: *tagged, type: AWS::EC2::Subnet, with: {VpcId: "@tagged_vpc", CidrBlock: 10.2.0.0/24, Tags: *tags}}
  tagged_table: {<<: *tagged, type: AWS::EC2::RouteTable, with: {VpcId: "@tagged_vpc", Tags: *tags}}
  tagged_interface:
    <<: *tagged
    type: AWS::EC2::NetworkInterface
    with: {SubnetId: "@tagged_subnet", Description: First, Tags: *tags}
    update: {Description: Second, Tags: [{Key: team, Value: db}]}
    then: {tags: [team=db]}
  front:
    type: AWS::EC2::Subnet
    with: {VpcId: "@vpc", CidrBlock: 10.1.0.0/24, AvailabilityZone: nova}
    shows: {cidr: 10.1.0.0/24, network_id: "@vpc"}
  back: {type: AWS::EC2::Subnet, with: {VpcId: "@vpc", CidrBlock: 10.1.1.0/24}}
  resized:
    type: AWS::EC2::Subnet
    with: {VpcId: "@vpc", CidrBlock: 10.1.2.0/24}
    replace: {CidrBlock: 10.1.3.0/24}
  table:
    type: AWS::EC2::RouteTable
    with: {VpcId: "@vpc"}
    unlike_heat: {external_gateway_info: The gateway is attached under Hearth alone.}
  routed: {type: AWS::EC2::SubnetRouteTableAssociation, with: {RouteTableId: "@table", SubnetId: "@front"}}
  gateway: {type: AWS::EC2::InternetGateway}
  open:
    type: AWS::EC2::VPCGatewayAttachment
    with: {VpcId: "@vpc", InternetGatewayId: "@gateway"}
    without: {heat: Heat 27 does not know the ids of the route tables when it gives them a gateway.}
  peers: {type: AWS::EC2::SecurityGroup, with: {GroupDescription: Peers, VpcId: "@vpc"}}
  web:
    type: AWS::EC2::SecurityGroup
    with:
      GroupDescription: Web
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: "80", ToPort: "80", CidrIp: 192.0.2.0/24}
        - {IpProtocol: icmp, FromPort: "-1", ToPort: "-1", CidrIp: 0.0.0.0/0}
        - {IpProtocol: tcp, FromPort: "22", ToPort: "22", SourceSecurityGroupId: "@peers"}
      SecurityGroupEgress:
        - {IpProtocol: udp, FromPort: "53", ToPort: "53", CidrIp: 192.0.2.0/24}
        - {IpProtocol: tcp, FromPort: "22", ToPort: "22", SourceSecurityGroupId: "@peers"}
    update:
      SecurityGroupIngress: [{IpProtocol: tcp, FromPort: "443", ToPort: "444", SourceSecurityGroupName: "@peers"}]
      SecurityGroupEgress: [{IpProtocol: tcp, FromPort: "443", ToPort: "443", SourceSecurityGroupName: "@peers"}]
  interface:
    type: AWS::EC2::NetworkInterface
    with: {SubnetId: "@back", PrivateIpAddress: 10.1.1.10, GroupSet: ["@web"]}
    shows: {security_groups: ["@web"]}
    update: {GroupSet: ["@peers"]}
    then: {security_groups: ["@peers"]}
  key:
    type: OS::Nova::KeyPair
    at: nowhere
    with: {name: $unique, public_key: $key}
  server:
    type: AWS::EC2::Instance
    with:
      ImageId: cirros
      InstanceType: m1.tiny
      KeyName: "@key"
      SubnetId: "@front"
      SecurityGroups: ["@web"]
      SecurityGroupIds: ["@peers"]
      AvailabilityZone: nova
      Tags: [{Key: role, Value: web}]
      NovaSchedulerHints: [{Key: note, Value: a}, {Key: note, Value: b}]
      UserData: echo one
    shows: {metadata: {role: web}}
    update: {Tags: [{Key: role, Value: db}]}
    then: {metadata: {role: db}}
    unlike_heat: {addresses: Nova learns of a floating IP only after a while.}
  plugged:
    type: AWS::EC2::Instance
    with:
      ImageId: cirros
      InstanceType: m1.tiny
      NetworkInterfaces: [{NetworkInterfaceId: "@interface", DeviceIndex: "0"}]
      Volumes: [{Device: /dev/vdc, VolumeId: "@restored"}]
      BlockDeviceMappings:
        - {DeviceName: vdb, Ebs: {SnapshotId: $snapshot, VolumeSize: "1", DeleteOnTermination: true}}
    update: {InstanceType: m1.small}
    without: {revert: A disk cannot shrink.}
    unlike_heat: {addresses: As above.}
  direct:
    type: AWS::EC2::EIP
    depends_on: [open, routed]
    with: {InstanceId: "@server"}
    without: {heat: It needs the gateway.}
  spare:
    type: FloatingIP
    with: {floating_network: public}
    shows: {port_id: "@interface"}
    without: {heat: Heat refuses an AllocationId that comes from another resource.}
  associated:
    type: AWS::EC2::EIPAssociation
    depends_on: plugged
    with: {AllocationId: "@spare", NetworkInterfaceId: "@interface"}
  # Heat can give a VPC no way out, so its public addresses are tried on Neutron's own types.
  outer_net: {type: Net}
  outer: {type: Subnet, with: {network: "@outer_net", cidr: 10.3.0.0/24}}
  outer_router: {type: Router, with: {external_gateway_info: {network: public}}}
  uplink: {type: RouterInterface, at: nowhere, with: {router: "@outer_router", subnet: "@outer"}}
  small:
    type: AWS::EC2::Instance
    depends_on: uplink
    with: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: "@outer"}
    unlike_heat: {addresses: As above.}
  replaced:
    type: AWS::EC2::Instance
    with: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: "@front", UserData: echo one}
    replace: {UserData: echo two}
    without: {heat: Heat 27 cannot delete an instance that has a SubnetId.}
  moving:
    type: AWS::EC2::EIP
    with: {Domain: vpc}
    unlike_heat: {port_details: Hearth names the port that it makes for an instance.}
  by_address:
    type: AWS::EC2::EIPAssociation
    with: {EIP: "@moving", InstanceId: "@small"}
  volume:
    type: AWS::EC2::Volume
    with: {AvailabilityZone: nova, Size: 1, Tags: [{Key: role, Value: data}]}
    shows: {size: 1}
    unlike_heat: {description: &repeated Heat repeats the name there.}
  restored:
    type: AWS::EC2::Volume
    with: {AvailabilityZone: nova, SnapshotId: $backup}
    unlike_heat:
      description: *repeated
      attachments: The device's name is Nova's choice.
      metadata: Hearth replaces what the restore has brought with the template's.
  attached:
    type: AWS::EC2::VolumeAttachment
    with: {InstanceId: "@server", VolumeId: "@volume", Device: /dev/vdb}
