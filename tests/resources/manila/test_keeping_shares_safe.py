"""A share holds data, others lean on it, and its server outlasts it."""

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Approval
from hearth.resources.core.outcomes import Reason
from hearth.sandbox.openstack import Mishap
from tests.simulation.site import call, rows
from tests.support.stacks import attr, hot, ref, resource

OURS, THEIRS = ({"access_type": "ip", "access_to": address} for address in ("192.0.2.1", "192.0.2.2"))


def share(**properties):
    return {"share": resource("OS::Manila::Share", {"share_protocol": "NFS", "size": 1} | properties)}


def served(password="first"):
    network = {"neutron_subnet": ref("subnet"), "security_services": [ref("directory")]}
    resources = {
        "net": resource("OS::Neutron::Net"),
        "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.1.0.0/24"}),
        "directory": resource("OS::Manila::SecurityService", {"type": "ldap", "password": password}),
        "network": resource("OS::Manila::ShareNetwork", network),
    }
    resources |= share(share_type="networked", share_network=ref("network"))
    return hot(resources, {"shown": attr("directory", "show")})


def test_a_share_is_lost_only_with_approval_and_never_under_a_snapshot(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot(share()))
        stack.start(hot(share(size=2)), approval=Approval.DATA_LOSS)
        assert [change.loses_data for change in (await stack.awaited_plan()).changes] == [True]

        body = {"snapshot": {"share_id": stack.id("share")}}
        theirs = call(cloud, Api.SHARES, "POST", "/snapshots", body)["snapshot"]["id"]
        stack.start_delete()
        assert [(each.type, each.id) for each in (await stack.stuck()).held_by] == [
            ("share snapshot", theirs)
        ]

        cloud.faults.expect(Mishap.SHARE_ERROR_DELETING)
        call(cloud, Api.SHARES, "DELETE", f"/snapshots/{theirs}")
        await stack.until(lambda report: any(each.reason is Reason.NEEDS_ADMIN for each in report.blockers))
        reset = {"reset_status": {"status": "error"}}
        call(cloud, Api.SHARES, "POST", f"/shares/{stack.id('share')}/action", reset, user="admin")
        await stack.done()
        assert not cloud.inventory()["shares"]


def test_only_the_templates_access_rules_are_checked_and_removed(scene):
    @scene
    async def _(cloud, stack):
        cloud.faults.expect(Mishap.ACCESS_RULE_ERROR)
        await stack.apply(hot(share(access_rules=[OURS])))
        row, action = rows(cloud)["shares", stack.id("share")], f"/shares/{stack.id('share')}/action"
        call(cloud, Api.SHARES, "POST", action, {"allow_access": THEIRS})
        assert await stack.drift() == []
        row["_rules"][0]["access_level"] = "ro"
        assert len(await stack.drift()) == 1

        await stack.apply(hot(share()))
        assert [rule["access_to"] for rule in row["_rules"]] == [THEIRS["access_to"]]
        stack.start(hot(share(access_rules=[{"access_type": "user", "access_to": "alice"}])))
        blocker = await stack.stuck()
        assert blocker.reason is Reason.RESOURCE_ERROR and "alice" in blocker.message


def test_a_share_server_fixes_the_password_and_holds_up_no_delete(scene):
    @scene
    async def _(cloud, stack):
        before, cloud.faults.timings.share_server = cloud.inventory(), 100
        await stack.apply(served())
        assert stack.report().outputs["shown"].secret
        rows(cloud)["security_services", stack.id("directory")]["password"] = "edited"
        drift = await stack.drift()
        assert len(drift) == 1 and "first" not in str(drift) and "edited" not in str(drift)

        stack.start(served("second"))
        blocker = await stack.stuck()
        assert blocker.reason is Reason.REJECTED and "replace: directory@" in blocker.message
        await stack.delete()
        assert cloud.inventory() == before
