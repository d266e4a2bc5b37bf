"""CloudFormation's types."""

from tests.simulation.kits.traits import Traits


def _tags(d, name):
    return d.pick(f"{name}.tags", None, [{"Key": "a", "Value": "1"}], [{"Key": "b", "Value": "2"}])


def _launch(d, name):
    return {
        "ImageId": d.pick(f"{name}.image", "cirros", "cirros", "debian"),
        "InstanceType": d.pick(f"{name}.flavor", "m1.tiny", "m1.wide"),
        "UserData": d.pick(f"{name}.user data", None, "one", "one"),
    }


def vpc(d):
    made = d.add("vpc", "AWS::EC2::VPC", CidrBlock="10.4.0.0/16", Tags=_tags(d, "vpc"))
    block = d.pick("block", "10.4.0.0/24", "10.4.0.0/24", "10.4.1.0/24")
    subnet = d.add("subnet", "AWS::EC2::Subnet", VpcId=made, CidrBlock=block)
    if d.maybe("second"):
        zone = d.pick("zone", None, "nova")
        d.add("second", "AWS::EC2::Subnet", VpcId=made, CidrBlock="10.4.2.0/24", AvailabilityZone=zone)
    d.step_out()
    tables = [
        d.add(f"table_{n}", "AWS::EC2::RouteTable", VpcId=made) for n in range(d.pick("tables", 0, 1, 2))
    ]
    if table := d.pick("routed", None, *tables, *tables):
        d.add("routed", "AWS::EC2::SubnetRouteTableAssociation", RouteTableId=table, SubnetId=subnet)
    if is_open := d.pick("open", False, True, True):
        gateway = d.add("gateway", "AWS::EC2::InternetGateway")
        d.add("open", "AWS::EC2::VPCGatewayAttachment", VpcId=made, InternetGatewayId=gateway)
    d.made["vpc subnet"], d.made["vpc is reachable"] = subnet, is_open or not table


def instance(d):
    rule = {
        "IpProtocol": "tcp",
        "FromPort": "22",
        "ToPort": d.pick("port", "22", "80"),
        "CidrIp": "0.0.0.0/0",
    }
    group = d.add(
        "group",
        "AWS::EC2::SecurityGroup",
        GroupDescription=d.pick("text", "Web", "Web", "Shell"),
        SecurityGroupIngress=d.pick("in", None, [rule]),
        SecurityGroupEgress=d.pick("out", None, [rule]),
    )
    subnet, groups, port = d.made["vpc subnet"], d.pick("groups", None, [group]), None
    if d.maybe("interface"):
        port = d.add("interface", "AWS::EC2::NetworkInterface", SubnetId=subnet, GroupSet=groups)
    plugs = {"NetworkInterfaces": [port]} if port else {"SubnetId": subnet, "SecurityGroups": groups}
    disk = d.add("disk", "AWS::EC2::Volume", AvailabilityZone="nova", Size=1)
    attaching = d.pick("attaching", None, "at boot", "later")
    server = d.add(
        "server",
        "AWS::EC2::Instance",
        **_launch(d, "server") | plugs,
        AvailabilityZone="nova",
        Tags=_tags(d, "server"),
        Volumes=[{"Device": "vdb", "VolumeId": disk}] if attaching == "at boot" else None,
    )
    d.made["instance"] = server
    d.step_out()
    if attaching == "later":
        d.add("attached", "AWS::EC2::VolumeAttachment", InstanceId=server, VolumeId=disk, Device="/dev/vdb")
    how = d.pick("public", None, "itself", "by address", "by id") if d.made["vpc is reachable"] else None
    address = d.add("address", "AWS::EC2::EIP", InstanceId=server if how == "itself" else None)
    if how == "by address":
        d.add("public", "AWS::EC2::EIPAssociation", EIP=address, InstanceId=server)
    elif how == "by id":
        target = {"NetworkInterfaceId": port} if port else {"InstanceId": server}
        d.add("public", "AWS::EC2::EIPAssociation", AllocationId=address.attr("AllocationId"), **target)


def fleet(d):
    subnet, balancers = d.made["vpc subnet"], None
    if d.fixed("balanced", False, True):
        check = {"Interval": 5, "Timeout": 3, "HealthyThreshold": 2, "UnhealthyThreshold": 4}
        balancer = d.add(
            "balancer",
            "AWS::ElasticLoadBalancing::LoadBalancer",
            AvailabilityZones=[],
            Subnets=[subnet],
            Instances=d.pick("listed", None, [d.made["instance"]]) if "instance" in d.made else None,
            Listeners=[{"LoadBalancerPort": d.pick("port", 80, 81), "InstancePort": 80, "Protocol": "HTTP"}],
            HealthCheck=d.pick("check", None, check | {"Target": "HTTP:80/"}, check | {"Target": "TCP:22"}),
        )
        balancers = d.pick("joined", [balancer], [balancer], None)
    group = d.add(
        "group",
        "AWS::AutoScaling::AutoScalingGroup",
        LaunchConfigurationName=d.add("launch", "AWS::AutoScaling::LaunchConfiguration", **_launch(d, "all")),
        AvailabilityZones=d.fixed("zones", [], ["nova"]),
        VPCZoneIdentifier=[subnet],
        LoadBalancerNames=balancers,
        MinSize=1,
        MaxSize=3,
        DesiredCapacity=d.pick("size", 1, 2),
        Tags=_tags(d, "all"),
    )
    step = {"AdjustmentType": "ChangeInCapacity", "ScalingAdjustment": d.pick("step", 1, -1)}
    d.add("policy", "AWS::AutoScaling::ScalingPolicy", AutoScalingGroupName=group, **step)


def herd(d):
    launch = d.add("launch", "AWS::AutoScaling::LaunchConfiguration", **_launch(d, "all"))
    # Nova chooses a network only where the project has one.
    size = d.pick("size", 0, 1, 2) if d.kits == ["herd"] and not d.admin else 0
    rolling = {"RollingUpdate": {"MinInstancesInService": 1, "PauseTime": "PT3S"}}
    d.add(
        "group",
        "Heat::InstanceGroup",
        d.fixed("policy", None, {"update_policy": rolling}),
        LaunchConfigurationName=launch,
        AvailabilityZones=["nova"],
        Size=size,
    )
    d.add("access", "Heat::AccessPolicy", AllowedResources=[])  # a history may rename any resource
    d.add("key", "AWS::IAM::AccessKey", UserName=d.add("user", "AWS::IAM::User"))


KITS = {
    vpc: Traits(),
    instance: Traits(needs=(vpc,), weight=2),
    fleet: Traits(needs=(vpc,), likes=(instance,)),
    herd: Traits(),
}
