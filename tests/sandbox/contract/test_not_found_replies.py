"""Which 404s prove an object gone, and which prove nothing."""

from hearth.cloud.errors import NotFound, Unavailable
from tests.sandbox.contract.project import MISSING

NEUTRON = {
    "networks": "NetworkNotFound",
    "subnets": "SubnetNotFound",
    "ports": "PortNotFound",
    "routers": "RouterNotFound",
    "floatingips": "FloatingIPNotFound",
    "security-groups": "SecurityGroupNotFound",
    "security-group-rules": "SecurityGroupRuleNotFound",
    "trunks": "TrunkNotFound",
    "rbac-policies": "RbacPolicyNotFound",
    "qos/policies": "QosPolicyNotFound",
    "subnetpools": "SubnetPoolNotFound",
    "address-scopes": "AddressScopeNotFound",
}


def test_each_service_names_the_missing_object(project):
    cases = [(project.neutron, path, kind) for path, kind in NEUTRON.items()]
    cases += [(project.nova, path, "itemNotFound") for path in ("servers", "os-keypairs", "os-server-groups")]
    cases += [(project.cinder, path, "itemNotFound") for path in ("volumes", "snapshots", "attachments")]
    cases += [(project.octavia, f"lbaas/{path}", None) for path in ("loadbalancers", "listeners", "pools")]
    for service, path, kind in [*cases, (project.glance, "images", None)]:
        for method in ("GET", "DELETE"):
            error = service.answers(404, method, f"/{path}/{MISSING}", kind=kind)
            assert isinstance(error, NotFound) and error.names(MISSING), (method, path, error)


def test_octavia_names_the_missing_parent_of_a_member_or_a_rule(project):
    for path in (f"/lbaas/pools/{MISSING}/members", f"/lbaas/l7policies/{MISSING}/rules"):
        for method, below in (("GET", ""), ("POST", ""), ("GET", "/other"), ("DELETE", "/other")):
            error = project.octavia.answers(404, method, path + below)
            assert isinstance(error, NotFound) and error.names(MISSING), (method, path, error)


def test_an_unknown_path_names_nothing(project):
    for service in (project.neutron, project.nova, project.cinder, project.octavia):
        assert isinstance(service.answers(404, "GET", f"/nothing/{MISSING}"), Unavailable)
    assert not project.glance.answers(404, "GET", f"/nothing/{MISSING}").names(MISSING)
    assert not project.cinder.at("3.26").answers(404, "GET", f"/attachments/{MISSING}").names(MISSING)


def test_another_projects_objects_look_deleted(project):
    network, volume = project.network(), project.volume()
    for method in ("GET", "DELETE"):
        project.neutron.other.answers(404, method, network["path"], kind="NetworkNotFound")
        project.cinder.other.answers(404, method, volume["path"], kind="itemNotFound")
    assert project.neutron.other.ids("/networks", id=network["id"]) == []
    assert project.neutron.admin.ids("/networks", id=network["id"]) == [network["id"]]


def test_a_microversion_beyond_the_service_is_refused(project):
    project.nova.at("2.999").answers(406, "GET", "/servers")
    project.cinder.at("3.999").answers(406, "GET", "/volumes")
