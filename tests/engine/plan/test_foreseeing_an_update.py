"""What a plan says beyond creates and deletes, held against what the engine then does."""

import pytest

from hearth.engine.model.goals import Approval
from hearth.engine.model.report import NOT_YET_KNOWN
from hearth.engine.operations.preview import foresee
from hearth.kube.status import summaries
from hearth.resources.core.outcomes import Blocked
from hearth.template.data.values import MASK, Unknown, is_known
from tests.support.scenery import SERVER, disk, neighbour, volumes
from tests.support.stacks import attr, hot, ref, resource

NET = resource("OS::Neutron::Net")


async def outlook(stack, template, **options):
    await stack.ledger.flush()
    return await foresee(
        dict(stack.store.chunks), stack.host, stack.goal_for(template, **options), None, "base"
    )


def counts(plan):
    return {key: count for key, count in summaries.plan(plan).items() if isinstance(count, int) and count}


def subnet(cidr, **properties):
    return resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": cidr, **properties})


def test_outputs_are_foreseen_as_known_values_or_as_unknown_ones(scene):
    async def story(cloud, stack):
        same = {"net": ref("net"), "cidr": attr("a", "cidr"), "subnets": attr("net", "subnets")}
        before = {"net": NET, "a": subnet("10.1.0.0/24", name="x"), "b": subnet("10.2.0.0/24")}
        await stack.apply(
            hot(before, same | {"b": ref("b"), "name": attr("a", "name"), "old": 1, "text": "one"})
        )
        after = hot(
            before | {"a": subnet("10.1.0.0/24", name="y"), "b": subnet("10.3.0.0/24")},
            same | {"b": ref("b"), "name": attr("a", "name"), "new": attr("a", "gateway_ip"), "text": "two"},
        )
        found = await outlook(stack, after)
        assert {each.name: (each.action, each.after, each.certain) for each in found.output_changes} == {
            "b": ("change", NOT_YET_KNOWN, True),
            "subnets": ("change", NOT_YET_KNOWN, False),
            "name": ("change", NOT_YET_KNOWN, False),
            "text": ("change", "two", True),
            "new": ("add", "10.1.0.1", True),
            "old": ("remove", None, True),
        }
        assert found.outputs["b"].value == Unknown("/base/b")
        known = {name: output for name, output in found.outputs.items() if is_known(output.value)}
        report = await stack.apply(after)
        assert known == {name: report.outputs[name] for name in ("net", "cidr", "new", "text")}
        assert not (await outlook(stack, after)).output_changes

    scene(story)


def test_a_new_stacks_own_ids_are_unknown_and_a_secret_output_is_masked(scene):
    async def story(cloud, stack):
        def template(password):
            outputs = {
                "id": {"get_param": "OS::stack_id"},
                "nested": ref("nested"),
                "key": {"get_param": "key"},
            }
            key = {"type": "string", "hidden": True, "default": password}
            return hot({"nested": resource("inner.yaml")}, outputs, parameters={"key": key})

        files = {"inner.yaml": hot({})}
        new = await foresee(
            {}, stack.host, stack.goal_for(template("hunter2-one"), files=files), None, "base"
        )
        assert [each.after for each in new.output_changes] == [NOT_YET_KNOWN, NOT_YET_KNOWN, MASK]
        await stack.apply(template("hunter2-one"), files=files)
        (change,) = (await outlook(stack, template("hunter2-two"), files=files)).output_changes
        assert (change.name, change.before, change.after) == ("key", MASK, MASK)

    scene(story)


def test_policies_of_resources_and_of_groups_are_compared(scene):
    async def story(cloud, stack):
        def template(policy, batch, most):
            member = {"type": "OS::Heat::None"}
            pace = {"update_policy": {"rolling_update": {"max_batch_size": batch}}} if batch else {}
            group = resource("OS::Heat::ResourceGroup", {"resource_def": member}, **pace)
            pool = resource(
                "OS::Heat::AutoScalingGroup", {"resource": member, "min_size": 1, "max_size": most}
            )
            return hot({"disk": disk(deletion_policy=policy), "group": group, "pool": pool})

        await stack.apply(template("Delete", 0, 3))
        for versions in (("Retain", 2, 9), ("Snapshot", 0, 3)):
            found = await outlook(stack, template(*versions))
            assert not found.plan.changes
            after = {(each.path, each.name): each.after for each in found.policies}
            assert after.keys() == {
                ("disk", "deletion_policy"),
                ("group", "update_policy"),
                ("pool", "max_size"),
            }
            assert (after["disk", "deletion_policy"], after["pool", "max_size"]) == versions[::2]
            await stack.apply(template(*versions))
            assert not (await outlook(stack, template(*versions))).policies

    scene(story)


def test_what_is_released_used_or_adopted_is_neither_deleted_nor_created(scene):
    async def story(cloud, stack):
        files, kept = {"inner.yaml": hot({"disk": disk()})}, {"deletion_policy": "Retain"}
        await stack.apply(
            hot({"a": disk(**kept), "b": disk(), "nested": resource("inner.yaml", **kept)}), files=files
        )
        ids = stack.ids()
        handed_over = hot({"b": disk(external_id=ids["b"])})
        assert counts(await stack.plan(handed_over)) == {"release": 4}
        await stack.apply(handed_over)
        assert counts(await stack.plan(handed_over)) == {}
        assert counts(await stack.plan(hot({}))) == {"release": 1}
        await stack.apply(hot({}))
        assert len(volumes(cloud)) == 3

        other, template = neighbour(stack), hot({"a": disk(), "b": disk(external_id=ids["b"])})
        other.start(template, adopt={"a": ids["a"]}, approval=Approval.ALWAYS)
        assert counts(await other.awaited_plan()) == {"adopt": 1, "use": 1}

    scene(story)


def test_an_object_that_an_annotation_abandons_is_not_said_to_be_lost(scene):
    async def story(cloud, stack):
        await stack.apply(hot({"disk": disk()}))
        entry = frozenset([f"disk@{stack.ids()['disk']}"])
        (change,) = (await stack.plan(hot({}), abandon=entry)).changes
        await stack.apply(hot({}), abandon=entry)
        assert (change.action, change.loses_data, len(volumes(cloud))) == ("release", False, 1)

    scene(story)


def test_an_immutable_parameter_is_refused_a_value_that_is_sure_to_be_new(scene):
    async def story(cloud, stack):
        template = hot({}, parameters={"network": {"type": "string", "immutable": True}})
        await stack.apply(template, parameters={"network": "one"})
        await outlook(stack, template, parameters={"network": Unknown(origins=("/other/net",))})
        with pytest.raises(Blocked, match="network is immutable"):
            await outlook(stack, template, parameters={"network": Unknown("/other/net")})

    scene(story)


def test_a_cause_is_followed_through_functions_attributes_and_nested_stacks(scene):
    async def story(cloud, stack):
        script = {"str_replace": {"template": "ping IP", "params": {"IP": {"get_param": "address"}}}}
        server = resource("OS::Nova::Server", SERVER | {"user_data": script})
        files = {"web.yaml": hot({"server": server}, parameters={"address": {"type": "string"}})}

        def template(network):
            port = resource("OS::Neutron::Port", {"network": network})
            web = resource("web.yaml", {"address": attr("port", "fixed_ips", 0, "ip_address")})
            return hot({"net": NET, "subnet": subnet("10.1.0.0/24"), "port": port, "web": web})

        await stack.apply(template("private"), files=files)
        changes = summaries.plan(await stack.plan(template(ref("net")), files=files))["changes"]
        assert {each["path"]: (each["forcedBy"], each.get("causedBy")) for each in changes} == {
            "port": (["network"], None),
            "web/server": (["user_data"], ["port"]),
        }

    scene(story)


def test_only_the_right_annotation_spares_the_wait(scene):
    async def story(cloud, stack):
        await stack.apply(hot({"disk": disk()}))
        options = {"approval": Approval.DATA_LOSS}
        plan_id = (await outlook(stack, hot({}), **options)).plan.id
        waits = [
            (await outlook(stack, hot({}), approve=each, **options)).awaits_approval
            for each in ("", "0", plan_id)
        ]
        assert waits == [True, True, False]
        await stack.apply(hot({}), approve=plan_id, **options)
        assert not volumes(cloud)

    scene(story)
