import pytest

from hearth.cli.commands import why
from hearth.kube.status.fitting import fitted, stored_size
from hearth.sandbox.kubernetes import ApiError
from tests.support.commands import Hearth
from tests.support.operator import condition

KIB = 1024
NET = {"type": "OS::Neutron::Net"}
# Ten values of 12 KB, from a few hundred bytes of template.
LARGE = {"str_replace": {"template": "x" * 120, "params": {"x": "y" * 100}}}
OUTPUTS = {"small": {"value": "kept"}} | {f"large{n}": {"value": LARGE} for n in range(10)}


def padded(size, filler="#", **sections):
    return {"description": filler * size, **sections}


@pytest.mark.parametrize(
    ("filler", "size"),
    [("#", 1449 * KIB), pytest.param("<", 1449 * KIB // 6, marks=pytest.mark.slow)],
    ids=["plain", "escaped"],
)
def test_the_largest_outputs_give_way_and_the_stack_can_still_be_deleted(tenant, filler, size):
    template = padded(size, filler, resources={"net": NET}, outputs=OUTPUTS)
    stack = tenant.stack("big", template, outputsSecretName="all")
    outputs = stack.ready()["outputs"]
    assert set(outputs.values()) == {"kept", "y" * 12000, "(12002 bytes: use outputsSecretName)"}
    assert all("y" * 12000 in tenant.secret_texts("all")[f"large{n}"] for n in range(10))
    assert Hearth(tenant.namespace).ok("why", "big", "-o", "json").json["state"] == "ready"
    stack.delete().gone()


@pytest.mark.slow
def test_a_stack_that_leaves_almost_no_room_still_says_what_it_waits_for(tenant):
    tenant.cloud.faults.quotas["network"] = 0
    nets = {f"{'n' * 200}{number}": NET for number in range(20)}
    stack = tenant.stack("big", padded(1520 * KIB, resources=nets))
    status = stack.until(lambda status: "cut short" in condition(status, "Ready")["message"])
    assert condition(status, "Stalled")["reason"] == "QuotaExceeded"
    assert "openstack quota show --usage" in Hearth(tenant.namespace).advice("big")
    stack.delete().gone()


@pytest.mark.slow
def test_a_stack_that_leaves_no_room_at_all_is_told_so(tenant, operator, monkeypatch):
    monkeypatch.setattr(why, "PATIENCE", 0.2)
    with operator.frozen():
        stack, fits, too_large = tenant.stack("big", padded(1)), 1530 * KIB, 1537 * KIB
        tenant.patch("stacks", "big", {"metadata": {"finalizers": ["hearth-operator.io/stack"]}})
        while too_large - fits > 16:
            try:
                stack.edit(template=padded(size := (fits + too_large) // 2))
                fits = size
            except ApiError:
                too_large = size
    said = Hearth(tenant.namespace)("why", "big", "-o", "json").json
    assert [blocker["reason"] for blocker in said["blockers"]] == ["StackTooLarge"]
    stack.edit(template=padded(1))
    stack.ready()


@pytest.mark.parametrize("room", [1 * KIB, 4 * KIB, 20 * KIB, 100 * KIB])
def test_any_status_is_cut_to_its_room(room):
    text = "<é>" * 600
    ready = {"type": "Ready", "status": "False", "reason": "InUse", "message": "held " * 400}
    status = {
        "observedGeneration": 3,
        "conditions": [ready],
        "blockers": [{"path": text, "message": text, "heldBy": [{"name": text}] * 10}] * 20,
        "plan": {"id": "e6d9308d", "changes": [{"path": text, "properties": [text] * 20}] * 50},
        "outputs": {f"{'o' * 190}{number}": number for number in range(500)},
        "outputErrors": {f"e{number}": text for number in range(50)},
    }
    cut = fitted(status, room)
    assert stored_size(cut) <= room
    assert (cut["observedGeneration"], cut["conditions"][0]["reason"]) == (3, "InUse")
    assert room < 20 * KIB or (cut["plan"]["id"], bool(cut["blockers"])) == ("e6d9308d", True)
