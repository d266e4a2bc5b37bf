"""One Stack in two regions and two projects of the lab, through a real operator and the commands."""

import json

import pytest
import yaml

from tests.support.homes import lose_cluster
from tests.support.operator import OUTLAST_CALLS
from tests.support.proxy import FaultProxy
from tests.support.regions import TWO, nested
from tests.support.stacks import attr, hot, ref, resource
from tests.support.waiting import eventually

SITE = {
    "net": resource("OS::Neutron::Net", {"name": "site"}),
    "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.7.0.0/24"}),
    "router": resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
    "interface": resource("OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": ref("subnet")}),
}
OUTPUTS = {"net": ref("net"), "project": {"get_param": "OS::project_id"}}


def site_in(cloud):
    (found,) = [each["id"] for each in cloud.owned("networks") if each["name"] == "site"]
    return found


def stored(lab, auth_type, **auth):
    payload = json.dumps({"auth_type": auth_type, "auth": auth})
    body = {"payload": payload, "payload_content_type": "text/plain"}
    return lab.post("key-manager", "/secrets", body)["secret_ref"]


@pytest.mark.uses("region-two", "barbican")
def test_a_stack_spans_them_from_its_create_over_a_recovery_to_its_delete(tenant, lab, operator, hearth):
    two, other = places = lab.region_two, lab.other
    before = [each.owned("networks") for each in (lab, *places)]
    login = json.dumps({"auth_type": "v3password", "auth": other.account.entry["auth"]})
    resources = {
        "net": SITE["net"],
        "login": resource("OS::Barbican::Secret", {"payload": login}),
        "far": nested(SITE, OUTPUTS, region_name=TWO),
        "foreign": nested({"net": SITE["net"]}, OUTPUTS, credential_secret_id=ref("login")),
    }
    template = hot(resources, {name: attr(name, "outputs") for name in ("far", "foreign")})
    status = tenant.stack("web", template).ready(120)
    wanted = [{"net": site_in(each), "project": each.project_id} for each in places]
    assert [status["outputs"][name] for name in ("far", "foreign")] == wanted

    audit = ("audit", "--secret=openstack", f"--cloud={lab.cloud_name}", "-o", "json")
    assert f"region {TWO}" in hearth(*audit).json["elsewhere"]
    there = hearth(*audit, f"--region={TWO}").json
    assert (there["marked"], there["objects"]) == (3, [])

    lose_cluster(tenant, operator)
    tenant.put_secret("openstack", lab.secret)
    stack = tenant.stack("web", template)
    stack.stalled("OwnershipUnconfirmed", 60)
    hearth.ok("recover", "web", "--yes")
    assert stack.ready(120)["outputs"] == status["outputs"]

    stranger = {"port": {"network_id": site_in(two), "fixed_ips": []}}
    port = two.post("network", "/ports", stranger)["port"]["id"]
    blocker = stack.delete().stalled("InUse", 120)["blockers"][0]
    assert blocker["path"] == "far/net" and blocker["message"].startswith(f"In region {TWO}: ")
    assert f"openstack --os-region-name={TWO} port delete {port}" in hearth.advice("web")
    two.delete("network", f"/ports/{port}")
    stack.gone(120)
    assert [each.owned("networks") for each in (lab, *places)] == before


@pytest.mark.uses("region-two", "barbican")
def test_nothing_leaks_when_the_operator_is_killed_and_the_other_login_is_revoked(
    tenant, lab, operator, hearth
):
    two, other = places = lab.region_two, lab.other
    before = [each.owned("networks") for each in places]
    auth, path = other.account.entry["auth"], f"/users/{other.user_id}/application_credentials"
    made = other.post("identity", path, {"application_credential": {"name": "far"}})["application_credential"]
    given = {f"application_credential_{key}": made[key] for key in ("id", "secret")}
    first = stored(lab, "v3applicationcredential", auth_url=auth["auth_url"], **given)

    def template(secret):
        foreign = nested({"net": SITE["net"]}, credential_secret_id=secret)
        return hot({"far": nested({"net": SITE["net"]}, region_name=TWO), "foreign": foreign})

    with FaultProxy(two) as proxy:
        tenant.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml_of(lab.account)})
        held = proxy.hold_reply("POST", "/networks$")
        stack = tenant.stack("web", template(first))
        posted = held.wait().body["network"]["id"]
        operator.restart(OUTLAST_CALLS)
        stack.ready(120)
        assert site_in(two) == posted and site_in(other)

        other.delete("identity", f"{path}/{made['id']}")
        operator.restart("--deny-endpoint=localhost")  # Neutron would accept the old token for some minutes
        blocker = stack.delete().stalled("CredentialsInvalid", 120)["blockers"][0]
        assert blocker["path"] == "foreign/net" and f"of project {other.project_id}" in blocker["message"]

        denied = auth | {"auth_url": auth["auth_url"].replace("127.0.0.1", "localhost")}
        stack.edit(template=template(stored(lab, "v3password", **denied)))
        eventually(lambda: "--deny-endpoint localhost" in json.dumps(stack.events()), 60)
        shown = [stack.get(), stack.events(), *(hearth(each, "web").out for each in ("why", "tree"))]

        stack.edit(template=template(stored(lab, "v3password", **auth)))
        stack.gone(120)
    assert [each.owned("networks") for each in places] == before
    assert not [each for each in (made["secret"], auth["password"]) if each in f"{shown}{operator.log}"]


@pytest.mark.uses("region-two")
def test_a_heat_stack_that_spans_regions_is_refused_and_its_far_part_is_imported_alone(tenant, lab, hearth):
    two, far = lab.region_two, nested({"net": SITE["net"]}, region_name=TWO)
    tenant.put_secret("two", two.secret)
    with lab.heat.stack(hot({"far": far}), "spanning") as spanning:
        complaint = hearth.refused(
            "import-heat", "spanning", "--secret=openstack", f"--cloud={lab.cloud_name}"
        )
        assert "far: Its stack is not in this project and region" in complaint
        (found,) = lab.get("orchestration", f"/stacks/{spanning}/resources")["resources"]
        there = found["physical_resource_id"], "--secret=two", f"--cloud={two.cloud_name}"
        documents = list(yaml.safe_load_all(hearth.ok("import-heat", *there).out))
        assert site_in(two) in str([each.get("stringData") for each in documents])
