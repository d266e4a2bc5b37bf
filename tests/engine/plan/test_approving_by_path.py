import pytest

from hearth.engine.model.goals import Approval, ApprovalRule
from hearth.text.globs import Globs
from tests.engine.templates import child, group, net, server, volume
from tests.support.scenery import volumes
from tests.support.stacks import hot, resource

FILES = {"member.yaml": child({"server": server(), "data": volume()})}


def rules(**policies):
    return tuple(ApprovalRule(path, Approval(policy)) for path, policy in policies.items())


def shop(count, **more):
    return hot({"web": group(count, resource("member.yaml")), **more})


@pytest.mark.parametrize(
    ("pattern", "matched", "others"),
    [
        ("web", "web web/0 web/0/disk", "web2 app/web"),
        ("web/*", "web/0 web/0/disk", "web web2/0"),
        ("web/**", "web/0 web/0/disk", "web"),
        ("web/*/disk", "web/0/disk web/0/disk/inner", "web/disk web/0/1/disk web/0"),
        ("**/disk", "disk a/disk a/b/disk", "a/b a/disks"),
        ("a/**/z", "a/z a/b/c/z", "a/b b/z"),
        ("a/**/**/z", "a/z a/b/c/z", "a/b"),
        ("db-?", "db-1", "db-10 DB-1"),
        ("web/[0-2]", "web/1/x", "web/3 web/10"),
        ("web/[^0]", "web/1", "web/0"),
        ("a.b", "a.b", "axb"),
    ],
)
def test_what_a_pattern_matches(pattern, matched, others):
    globs = Globs([pattern])
    assert [path for path in f"{matched} {others}".split() if globs.first(path) == 0] == matched.split()


@pytest.mark.parametrize("pattern", ["./web", "!web", " web", "web]"])
def test_a_pattern_that_cannot_mean_what_it_seems_to_is_refused(pattern):
    with pytest.raises(ValueError, match="the pattern"):
        ApprovalRule(pattern, Approval.NEVER)


@pytest.mark.parametrize(
    ("default", "policies", "gated"),
    [
        ("DataLoss", {}, "web/1/data web/1/server"),
        ("DataLoss", {"web/*": "Never"}, ""),
        ("DataLoss", {"web/*/server": "Never"}, "web/1/data"),
        ("Never", {"**/data": "DataLoss", "web": "Never"}, "web/1/data"),
        ("Never", {"web": "Never", "**/data": "DataLoss"}, ""),
        ("Never", {"net": "Always"}, "net"),
        ("Always", {"web": "Never"}, "net"),
    ],
)
def test_the_first_rule_that_matches_wins_over_the_policy(scene, default, policies, gated):
    @scene
    async def _(cloud, stack):
        await stack.apply(shop(2, net=net(name="a")), files=FILES)
        options = {"files": FILES, "approval": Approval(default), "approval_rules": rules(**policies)}
        stack.start(shop(1, net=net(name="b")), **options)
        if gated:
            plan = await stack.awaited_plan()
            assert sorted(change.path for change in plan.changes if change.gated) == gated.split()
            await stack.crash()
            assert await stack.awaited_plan() == plan and len(volumes(cloud)) == 2
            stack.amend(approve=plan.id)
        await stack.done()
        assert len(volumes(cloud)) == 1


def test_no_rule_exempts_an_adoption_that_changes_its_object(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": net(name="theirs") | {"deletion_policy": "Retain"}}))
        network = stack.id("net")
        await stack.apply(hot({}))
        options = {"adopt": {"net": network}, "approval_rules": rules(**{"**": "Never"})}
        stack.start(hot({"net": net(name="ours")}), **options)
        assert [change.gated for change in (await stack.awaited_plan()).changes] == [True]
