"""A project, its people and its limits stand among what others have set up, which must outlast the Stack."""

import asyncio
from pathlib import Path

import pytest

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval
from hearth.resources.core.outcomes import Reason
from hearth.sandbox.openstack import FaultEffect
from tests.resources.heat.test_nesting_in_other_regions import Travelling
from tests.simulation.site import call, rows
from tests.support.homes import Resident
from tests.support.regions import HOME, TWO, Sites
from tests.support.stacks import hot, ref, resource

READER, MEMBER = f"{1:032x}", f"{2:032x}"


def keystone(kind, **properties):
    return resource(f"OS::Keystone::{kind}", properties)


def stored(cloud, table):
    return [row for (name, _), row in rows(cloud).items() if name == table]


def roles_given(cloud):
    return sorted(each["role"] for each in stored(cloud, "assignments"))


def for_other(*roles):
    given = [{"role": role, "project": "other"} for role in roles]
    return keystone("UserRoleAssignment", user="other", roles=given)


def give(cloud, project, role):
    path = f"/projects/{project}/users/{cloud.identity('other').user_id}/roles/{role}"
    call(cloud, Api.IDENTITY, "PUT", path)
    return path


def limits_of(cloud):
    with cloud.state() as world:
        return {name: value for (_, name), value in world.project_quotas.items()}


def test_only_roles_that_the_stack_gave_are_taken_back(scene):
    @scene
    async def _(cloud, stack):
        give(cloud, cloud.identity("other").project_id, READER)
        await stack.apply(hot({"roles": for_other("reader", "member")}))
        assert roles_given(cloud) == [READER, MEMBER]
        await stack.apply(hot({"roles": for_other("member")}))
        assert roles_given(cloud) == [READER, MEMBER]
        await stack.delete()
        assert roles_given(cloud) == [READER]


def test_a_role_that_two_resources_give_stays_until_the_last_goes(scene):
    @scene
    async def _(cloud, stack):
        both = {"one": for_other("member"), "two": for_other("member", "reader")}
        for staying in both:
            await stack.apply(hot(both))
            await stack.apply(hot({staying: both[staying]}))
            assert MEMBER in roles_given(cloud)
        await stack.delete()
        assert roles_given(cloud) == []


def test_a_role_that_is_given_late_is_still_taken_back(scene):
    @scene
    async def _(cloud, stack):
        late = cloud.faults.on(FaultEffect.LAND_LATE, Api.IDENTITY, "PUT", seconds=15)
        await stack.apply(hot({"roles": for_other("member")}))
        await stack.delete()
        await asyncio.sleep(30)
        assert late.spent and roles_given(cloud) == []


def test_a_role_that_was_taken_away_is_drift_and_an_added_one_is_not(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"roles": for_other("member")}))
        project = cloud.identity("other").project_id
        give(cloud, project, READER)
        assert await stack.drift() == []
        call(cloud, Api.IDENTITY, "DELETE", give(cloud, project, MEMBER))
        assert len(await stack.drift()) == 1


def _make(api, kind, **fields):
    def make(cloud, owner):
        given = {name: value.format(owner) for name, value in fields.items()}
        made = call(cloud, api, "POST", f"/{kind}s", {kind: given | {"name": "theirs"}})
        return api, f"/{kind}s/{made[kind]['id']}"

    return make


def _join(cloud, group):
    call(cloud, Api.IDENTITY, "PUT", path := f"/groups/{group}/users/{cloud.identity('other').user_id}")
    return Api.IDENTITY, path


@pytest.mark.parametrize(
    ("owner", "make", "holder"),
    [
        (keystone("Project"), _make(Api.NETWORK, "network", tenant_id="{}"), "network"),
        (keystone("Project"), _make(Api.IDENTITY, "project", parent_id="{}"), "project"),
        (keystone("Project"), lambda c, own: (Api.IDENTITY, give(c, own, READER)), "role assignment"),
        (keystone("Domain"), _make(Api.IDENTITY, "user", domain_id="{}"), "user"),
        (keystone("Domain"), _make(Api.IDENTITY, "role", domain_id="{}"), "role"),
        (keystone("Group"), _join, "user"),
        (
            keystone("Role"),
            lambda c, own: (Api.IDENTITY, give(c, c.identity().project_id, own)),
            "role assignment",
        ),
        (
            keystone("Service", type="mail"),
            _make(Api.IDENTITY, "endpoint", service_id="{}", interface="public", url="https://a.example"),
            "endpoint",
        ),
    ],
)
def test_what_is_someone_elses_stops_the_delete_until_it_is_gone(scene, owner, make, holder):
    @scene
    async def _(cloud, stack):
        call(cloud, Api.NETWORK, "GET", "/security-groups")  # makes the admin's own default group
        before = rows(cloud).keys()
        await stack.apply(hot({"owner": owner}))
        api, path = make(cloud, stack.id("owner"))
        theirs = str(rows(cloud))
        stack.start_delete()
        blocker = await stack.stuck()
        assert (blocker.reason, [each.type for each in blocker.held_by]) == (Reason.IN_USE, [holder])
        assert str({k: row for k, row in rows(cloud).items() if str(k) in theirs}) == theirs
        call(cloud, api, "DELETE", path)
        await stack.done()
        assert rows(cloud).keys() == before


def test_a_project_that_leaves_the_template_waits_for_approval(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"shop": keystone("Project")}))
        stack.start(hot({}), approval=Approval.DATA_LOSS)
        assert [each.path for each in (await stack.awaited_plan()).changes] == ["shop"]


def test_a_project_that_is_replaced_hands_on_its_name_people_and_limits(scene):
    def shop(**more):
        roles = [{"role": "member", "project": ref("shop")}]
        return hot(
            {
                "shop": keystone("Project", name="shop", **more),
                "roles": keystone("UserRoleAssignment", user="other", roles=roles),
                "limits": resource("OS::Nova::Quota", {"project": "shop", "cores": 4}),
            }
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(shop())
        await stack.apply(shop(parent="other"), approval=Approval.NEVER)
        (new,) = (each for each in stored(cloud, "projects") if each.get("tags"))
        assert (new["name"], new["parent_id"]) == ("shop", cloud.identity("other").project_id)
        assert [each["project"] for each in stored(cloud, "assignments")] == [new["id"]]
        with cloud.state() as world:
            assert world.project_quotas == {(new["id"], "cores"): 4}


def test_a_name_that_is_taken_is_never_taken_over(scene):
    @scene
    async def _(cloud, stack):
        stack.start(hot({"user": keystone("User", name="other", password="open sesame")}))
        assert [each.id for each in (await stack.stuck()).held_by] == [cloud.identity("other").user_id]


def test_a_password_is_changed_and_shows_in_no_plan_or_event(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"user": keystone("User", password="open sesame")}))
        changed = hot({"user": keystone("User", password="shut sesame")})
        plan = await stack.plan(changed)
        await stack.apply(changed)
        assert [each["_password"] for each in stored(cloud, "made_users")] == ["shut sesame"]
        assert plan.changes and "sesame" not in f"{plan} {stack.events} {stack.report()}"


@pytest.mark.parametrize("theirs", [{}, {"network": 7}, {"router": 9}])
def test_limits_go_back_to_what_they_were(scene, theirs):
    def quota(**limits):
        return hot({"limits": resource("OS::Neutron::Quota", {"project": "other", **limits})})

    @scene
    async def _(cloud, stack):
        call(cloud, Api.NETWORK, "PUT", f"/quotas/{cloud.identity('other').project_id}", {"quota": theirs})
        cloud.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "PUT")
        await stack.apply(quota(network=2, port=3))
        assert limits_of(cloud) == theirs | {"network": 2, "port": 3}
        await stack.apply(quota(network=4))
        assert limits_of(cloud) == theirs | {"network": 4, "port": -1}
        await stack.delete()
        assert {name: value for name, value in limits_of(cloud).items() if value != -1} == theirs
        assert theirs or not limits_of(cloud)


def test_a_limit_that_someone_has_changed_is_drift_and_stays(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"limits": resource("OS::Cinder::Quota", {"project": "other", "volumes": 2})}))
        path = f"/os-quota-sets/{cloud.identity('other').project_id}"
        call(cloud, Api.VOLUME, "PUT", path, {"quota_set": {"volumes": 50}})
        assert len(await stack.drift()) == 1
        await stack.delete()
        assert limits_of(cloud) == {"volumes": 50}


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (keystone("Group", roles=[{"role": "member"}]), "needs a project or a domain"),
        (keystone("User", roles=[{"role": "member", "project": "demo", "domain": "default"}]), "not in both"),
        (keystone("Project", domain="nowhere"), "No domain has the name or id nowhere"),
        (resource("OS::Nova::Quota", {"project": "demo"}), "at least one limit"),
        (resource("OS::Nova::Quota", {"project": "demo", "floating_ips": 1}), "Use OS::Neutron::Quota"),
        (resource("OS::Octavia::FlavorProfile", {"flavor_data": "{}"}), "provider_name"),
    ],
)
def test_a_mistake_is_named_before_the_first_change(scene, wrong, said):
    @scene
    async def _(cloud, stack):
        stack.start(hot({"net": resource("OS::Neutron::Net"), "wrong": wrong}))
        assert said in (await stack.stuck()).message
        assert not stack.writes


def test_what_a_project_owns_in_another_region_holds_it(scene):
    @scene
    async def _(_, __):
        sites = Sites(asyncio.get_running_loop().time)
        for site in sites.values():
            with site.cloud.state() as world:
                world.users["demo"].admin = True
        home, two, stack = sites[HOME], sites[TWO], Travelling(sites)
        stack.timeout = 600
        home.call(Api.IDENTITY, "POST", "/regions", {"region": {"id": TWO}})
        made = home.call(
            Api.IDENTITY, "POST", "/services", {"service": {"name": "neutron", "type": "network"}}
        )
        place = {"region_id": TWO, "interface": "public", "url": "https://two.example"}
        home.call(
            Api.IDENTITY, "POST", "/endpoints", {"endpoint": place | {"service_id": made["service"]["id"]}}
        )
        await stack.apply(hot({"shop": keystone("Project")}))
        shop = stack.id("shop")
        net = two.call(Api.NETWORK, "POST", "/networks", {"network": {"tenant_id": shop}})["network"]["id"]
        two.cloud.faults.stop(Api.NETWORK)
        stack.start_delete()
        assert f"In region {TWO}" in (await stack.blocked()).message
        two.cloud.faults.start(Api.NETWORK)
        assert [(each.type, each.id) for each in (await stack.stuck()).held_by] == [(f"{TWO} network", net)]
        two.call(Api.NETWORK, "DELETE", f"/networks/{net}")
        await stack.until(lambda report: report.complete)
        assert shop not in str([*home.rows("projects"), *two.rows("security_groups")])
        await stack.close()


def test_a_password_that_was_lost_with_the_ledger_is_set_anew(scene):
    template = (Path(__file__).parents[3] / "examples/admin/project.yaml").read_text()

    @scene
    async def _(cloud, scenes):
        await (first := Resident(scenes)).apply(template)
        ids, second = first.ids(), first.successor(await first.lose())
        second.start(template)
        second.amend(approve=(await second.awaited_plan()).id)
        await second.done()
        assert [second.id(path) for path in ("project", "robot")] == [ids["project"], ids["robot"]]
        assert [each["_password"] for each in stored(cloud, "made_users")] == [
            second.outputs["robot_password"]
        ]
        await second.delete()
        assert not (stored(cloud, "made_users") or roles_given(cloud) or limits_of(cloud))
