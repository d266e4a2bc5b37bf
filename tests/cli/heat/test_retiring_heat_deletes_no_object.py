"""`retire-heat` against a small Heat that deletes objects whenever Heat 27 does.

tests/cli/heat runs the plain cases on the real one.
"""

import copy

import pytest

from hearth.cli.heat import retirement
from hearth.query.errors import UserError

NET = {"type": "OS::Neutron::Net"}
RETAINED = NET | {"deletion_policy": "Retain"}
GUARD = {"*": {"restricted_actions": ["replace"]}}


class Stack:
    """`applied` has each resource's definition as the last update that reached it left it."""

    def __init__(self, name, resources, status="CREATE_COMPLETE", **nested):
        self.name, self.status, self.nested = name, status, nested
        self.template = {"heat_template_version": "2021-04-16", "resources": resources}
        self.written, self.applied = copy.deepcopy(self.template), copy.deepcopy(resources)
        self.failed, self.old_copies, self.snapshots = [], [], []
        self.parameters, self.guard, self.updates, self.breaks = {}, {}, 0, False

    def walk(self):
        yield self
        for child in self.nested.values():
            yield from child.walk()

    def shown(self):
        return {
            "id": self.name,
            "stack_name": self.name,
            "stack_status": self.status,
            "stack_status_reason": "It broke.",
            "updated_time": self.updates,
            "parameters": self.parameters,
        }

    def listed(self, name):
        child = self.nested.get(name)
        return {
            "resource_name": name,
            "resource_type": self.applied[name]["type"],
            "resource_status": "CHECK_FAILED" if name in self.failed else "CREATE_COMPLETE",
            "physical_resource_id": name,
            "links": [{"rel": "nested", "href": f"/stacks/{child.name}/{child.name}"}] if child else [],
        }

    def update(self, template, guard):
        """Yields the objects that it deletes."""
        self.template, self.guard, self.updates = template, guard, self.updates + 1
        self.status = "UPDATE_FAILED" if self.breaks else "UPDATE_COMPLETE"
        if self.breaks:
            return
        yield from (*self.old_copies, *self.applied.keys() - template["resources"].keys())
        self.applied = copy.deepcopy(template["resources"])
        for name, child in self.nested.items():
            wanted = copy.deepcopy(child.written)
            if self.applied[name]["type"] == "OS::Heat::AutoScalingGroup":
                size = self.applied[name]["properties"].get("desired_capacity")
                size = int(self.parameters["size"]) if isinstance(size, dict) else size
                kept = [member for member in child.applied if member not in child.failed][: size or None]
                wanted["resources"] = {member: child.applied[member] for member in kept}
            yield from child.update(wanted, guard["*"])

    def delete(self):
        yield from self.snapshots
        for name, definition in self.applied.items():
            if definition.get("deletion_policy") != "Retain":
                yield from self.nested[name].delete() if name in self.nested else [name]


class Heat:
    def __init__(self, root):
        self.root, self.stacks = root, {each.name: each for each in root.walk()}
        self.deleted, self.writes = [], 0

    async def get(self, path, query=None):
        if path == "/stacks":
            return {"stacks": [] if self.root.status == "DELETE_IN_PROGRESS" else [self.root.shown()]}
        _, _, name, _, *rest = path.split("/")
        stack = self.stacks[name]
        replies = {
            "": {"stack": stack.shown()},
            "template": stack.template,
            "environment": {"resource_registry": {"resources": stack.guard}},
            "resources": {"resources": list(map(stack.listed, stack.applied))},
            "snapshots": {"snapshots": stack.snapshots},
        }
        return copy.deepcopy(replies["/".join(rest)])

    async def call(self, method, path, body):
        self.writes += 1
        guard = body["environment"]["resource_registry"]["resources"]
        self.deleted += self.stacks[path.split("/")[2]].update(body["template"], guard)

    async def delete(self, path):
        self.writes += 1
        self.deleted += self.root.delete()
        self.root.status = "DELETE_IN_PROGRESS"

    async def retire(self, held=None):
        await retirement.retire(self, "/stacks/web/web", held, lambda text: None)


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(retirement, "_POLL", 0)


async def retired(root):
    heat = Heat(root)
    await heat.retire()
    assert (heat.deleted, root.status) == ([], "DELETE_IN_PROGRESS")


async def refusal(root, held=None):
    """Without `held`, as with --force."""
    heat = Heat(root)
    with pytest.raises(UserError) as refused:
        await heat.retire(held)
    assert (heat.deleted, heat.writes) == ([], 0)
    return str(refused.value)


def with_group(**properties):
    """A group of three, in a nested stack."""
    group = {"type": "OS::Heat::AutoScalingGroup", "properties": properties}
    tier = Stack("tier", {"group": group}, group=Stack("members", dict.fromkeys("abc", NET)))
    return Stack("web", {"net": NET, "tier": {"type": "tier.yaml"}}, tier=tier)


@pytest.mark.parametrize("desired", [None, 0, 3, {"get_param": "size"}])
async def test_every_object_is_retained_at_every_depth(desired):
    root = with_group(desired_capacity=desired)
    root.nested["tier"].parameters["size"] = "3"
    await retired(root)


@pytest.mark.parametrize("desired", [2, 4, {"get_param": "size"}, {"get_attr": ["count", "value"]}])
async def test_a_group_that_was_scaled_is_not_set_back_to_its_desired_capacity(desired):
    root = with_group(desired_capacity=desired)
    root.nested["tier"].parameters["size"] = "2"
    assert "resizes tier/group to its desired_capacity" in await refusal(root)


async def test_a_groups_failed_member_is_not_dropped():
    root = with_group()
    root.nested["tier"].nested["group"].failed.append("b")
    assert "tier/group/b is CHECK_FAILED" in await refusal(root)


async def test_what_someone_elses_failed_update_left_is_not_cleaned_up():
    root = Stack("web", {"net": NET}, "UPDATE_FAILED")
    root.old_copies.append("the Stack's net")
    assert "web is UPDATE_FAILED" in await refusal(root)
    root.guard, root.old_copies, root.applied["removed"] = GUARD, [], NET
    assert "removed is no longer in the template" in await refusal(root)


async def test_a_stacks_snapshots_are_not_deleted_with_it():
    root = Stack("web", {"net": NET})
    root.snapshots.append({"id": "nightly"})
    assert "web has snapshots" in await refusal(root)


@pytest.mark.parametrize("status", ["UPDATE_FAILED", "CHECK_COMPLETE", "RESUME_COMPLETE"])
async def test_an_update_that_failed_is_made_again_whatever_the_stack_shows_since(status):
    root = Stack("web", {"net": NET})
    root.breaks = True
    with pytest.raises(UserError, match="could not update web: It broke"):
        await Heat(root).retire()
    assert root.template["resources"] == {"net": RETAINED}
    root.breaks, root.status = False, status
    await retired(root)


async def test_someone_elses_delete_is_not_sent_again():
    root = Stack("web", {"net": NET}, "DELETE_FAILED")
    root.template["resources"] = {}
    assert "no longer shows whether it retains" in await refusal(root)


async def test_a_delete_under_way_is_only_waited_for():
    heat = Heat(Stack("web", {"net": RETAINED}, "DELETE_IN_PROGRESS"))
    await heat.retire()
    assert heat.writes == 0


async def test_what_the_stack_does_not_hold_is_named():
    root = Stack("web", {"net": NET, "more": NET})
    assert "the Stack lacks: more." in await refusal(root, {("net", "net"), ("more", "another id")})
