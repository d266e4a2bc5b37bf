"""Keystone deletes a project from under what it owns, and a domain or a role along with what names it."""

from contextlib import ExitStack

import pytest

from tests.resources.admin.test_setting_up_a_project import keystone
from tests.support.account import Account
from tests.support.cloud import Cloud
from tests.support.stacks import hot, ref, resource

EVENT_ALARM = {"name": "left", "type": "event", "event_rule": {"event_type": "none"}}
IMAGE = {"name": "left", "visibility": "community", "os_hidden": True}


@pytest.fixture
def make():
    """Makes objects by hand. `make.undo()` deletes them."""
    with ExitStack() as later:

        def make(cloud, api, path, body=None, method="POST"):
            reply = cloud.call(api, method, path, body=body)
            assert reply.status < 300, reply.body
            if method == "POST":
                made = next(iter(reply.body.values())) if len(reply.body) == 1 else reply.body
                path += "/" + (made.get("id") or made["alarm_id"])
            later.callback(cloud.delete, api, path)

        make.undo = later.close
        yield make


async def holders_of(stack):
    stack.start_delete()
    await stack.stuck()
    return lambda: sorted(each.type for blocker in stack.report().blockers for each in blocker.held_by)


@pytest.mark.uses("designate", "manila", "aodh", "region-two")
async def test_a_user_works_in_the_project_and_what_they_leave_holds_it(lab, stacks, make):
    stack, member = stacks.new(admin=True), [{"role": "member", "project": ref("shop")}]
    resources = {
        "shop": keystone("Project", name=stack.name),
        "staff": keystone("Group", roles=member),
        "ann": keystone("User", name=stack.name, password="First-word-1", groups=[ref("staff")]),
        "limits": resource("OS::Neutron::Quota", {"project": ref("shop"), "network": 1}),
    }
    await stack.apply(hot(resources))
    shop, entry = stack.id("shop"), lab.account.entry
    login = {"username": stack.name, "password": "First-word-1", "project_name": stack.name}
    ann = Cloud(Account(entry | {"auth": entry["auth"] | login}), lab.admin)
    admin, far = (Cloud(each.admin, each.admin) for each in (lab, lab.region_two))
    image = lab.get("image", "/images", {"name": "cirros"})["images"][0]["id"]
    server = {"name": "left", "flavorRef": "1", "imageRef": image, "networks": "none"}
    zone = {"name": f"{stack.name}.example.", "email": "ann@example.org"}
    volume = ann.post("block-storage", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
    server = ann.post("compute", "/servers", {"server": server}, microversion="2.37")["server"]["id"]
    zone = ann.post("dns", "/zones", zone)["id"]
    try:
        make(admin, "image", "/images", IMAGE | {"owner": shop})
        make(admin, "alarming", "/alarms", EVENT_ALARM | {"project_id": shop})
        make(far, "network", "/networks", {"network": {"tenant_id": shop}})
        held = await holders_of(stack)
        assert held() == ["RegionTwo network", "alarm", "image", "server", "volume", "zone"]
    finally:
        admin.delete("compute", f"/servers/{server}")
        admin.delete("block-storage", f"/volumes/{volume}")
        admin.call("dns", "DELETE", f"/zones/{zone}", headers={"x-auth-sudo-project-id": shop})
    make.undo()
    await stack.until(lambda report: report.complete)
    assert admin.call("identity", "GET", f"/projects/{shop}").status == 404
    for cloud, path in ((admin, "/quotas"), (admin, "/security-groups"), (far, "/security-groups")):
        assert shop not in str(cloud.get("network", path))


async def test_an_identity_provider_holds_its_domain_and_a_rule_its_roles(lab, stacks, make):
    stack, admin = stacks.new(admin=True), Cloud(lab.admin, lab.admin)
    await stack.apply(hot({"domain": keystone("Domain"), "high": keystone("Role"), "low": keystone("Role")}))
    provider = {"identity_provider": {"domain_id": stack.id("domain")}}
    make(admin, "identity", f"/OS-FEDERATION/identity_providers/{stack.name}", provider, "PUT")
    make(admin, "identity", f"/roles/{stack.id('high')}/implies/{stack.id('low')}", method="PUT")
    held = await holders_of(stack)
    await stack.until(lambda report: held() == ["identity provider", "implied role", "implied role"])
    make.undo()
    await stack.until(lambda report: report.complete)
