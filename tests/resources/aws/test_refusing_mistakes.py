import pytest

from tests.support.stacks import Stuck, hot, ref, resource

TINY = {"ImageId": "cirros", "InstanceType": "m1.tiny"}
GROUP = {"AvailabilityZones": [], "MinSize": 1, "MaxSize": 2, "LaunchConfigurationName": ref("launch")}
LISTENER = {"LoadBalancerPort": 80, "InstancePort": 80, "Protocol": "HTTP"}
TWO_ENDS = {"CidrIp": "10.0.0.0/8", "SourceSecurityGroupName": "default"}


@pytest.mark.parametrize(
    ("kind", "properties", "complaint"),
    [
        ("EC2::Instance", TINY | {"flavor": "m1.tiny"}, "nknown property.*flavor"),
        ("EC2::Instance", TINY | {"Tenancy": "dedicated"}, "Tenancy.*OpenStack has nothing like it"),
        ("EC2::Instance", TINY | {"SubnetId": "a", "NetworkInterfaces": ["b"]}, "not both"),
        ("EC2::Instance", TINY | {"NetworkInterfaces": [{"DeviceIndex": 0}]}, "NetworkInterfaces.0 must be"),
        ("EC2::Instance", TINY | {"SecurityGroups": ["a"], "NetworkInterfaces": ["b"]}, "In SecurityGroups"),
        ("EC2::Instance", TINY | {"BlockDeviceMappings": [{"DeviceName": "vdb"}]}, "needs Ebs.SnapshotId"),
        ("EC2::EIPAssociation", {"InstanceId": "a"}, "exactly one of the properties EIP and AllocationId"),
        ("EC2::EIPAssociation", {"EIP": "192.0.2.1"}, "InstanceId and NetworkInterfaceId is required"),
        ("EC2::SecurityGroup", {"GroupDescription": "", "SecurityGroupIngress": [TWO_ENDS]}, "not both"),
        ("AutoScaling::LaunchConfiguration", {"ImageId": "cirros"}, "InstanceType are required"),
        ("AutoScaling::AutoScalingGroup", GROUP | {"MinSize": 3}, "In MinSize"),
        ("AutoScaling::AutoScalingGroup", GROUP | {"LaunchConfigurationName": "other"}, "must refer to an"),
        ("AutoScaling::AutoScalingGroup", GROUP | {"VPCZoneIdentifier": ["a", "b"]}, "only one subnet"),
        (
            "ElasticLoadBalancing::LoadBalancer",
            {"AvailabilityZones": [], "Listeners": [LISTENER] * 2},
            "No two Listeners",
        ),
        ("IAM::User", {"LoginProfile": {"Password": "x"}}, "use an OS::Keystone::User"),
        ("IAM::User", {"Policies": ["absent"]}, "Policies names a resource that the template does not have"),
    ],
)
def test_a_mistake_is_named_before_anything_is_made(scene, kind, properties, complaint):
    @scene
    async def _(cloud, stack):
        resources = {
            "net": resource("OS::Neutron::Net"),
            "launch": resource("AWS::AutoScaling::LaunchConfiguration", TINY),
            "it": resource(f"AWS::{kind}", properties),
        }
        with pytest.raises(Stuck, match=f"InvalidTemplate.*{complaint}"):
            await stack.apply(hot(resources))
        assert not stack.writes
