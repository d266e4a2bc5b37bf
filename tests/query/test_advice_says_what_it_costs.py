import pytest

from hearth.query.diagnosis.freeing import freeing
from hearth.query.diagnosis.losses import loss
from tests.cli.stacks import NET, ids, resources, volume
from tests.support.commands import paste

ADDRESS = {"type": "OS::Neutron::FloatingIP", "properties": {"floating_network": "public"}}


def purposes(hearth, name):
    """By command."""
    blockers = hearth("why", name, "-o", "json").json["blockers"]
    return {remedy["command"]: remedy["purpose"] for blocker in blockers for remedy in blocker["remedies"]}


def test_deleting_a_snapshot_that_holds_a_volume_loses_its_data(tenant, openstack, hearth):
    stack = tenant.stack("db", resources(data=volume()))
    stack.ready()
    fields = {"snapshot": {"volume_id": ids(hearth, "db")["data"]}}
    snapshot = openstack.post("block-storage", "/snapshots", fields)["snapshot"]["id"]
    stack.delete().stalled("InUse")
    advice = purposes(hearth, "db")
    assert advice[f"openstack volume snapshot delete {snapshot}"] == "Free it, losing the snapshot's data"


def test_an_approval_names_the_address_that_it_gives_up(tenant, openstack, hearth):
    stack = tenant.stack("web", resources(ip=ADDRESS, net=NET))
    stack.ready()
    [address] = (each["floating_ip_address"] for each in openstack.owned("floating_ips"))
    stack.edit(template=resources(net=NET))
    assert address in stack.waiting("ApprovalRequired")["plan"]["changes"][0]["loses"]
    assert list(purposes(hearth, "web").values()) == ["Approve it, losing what is marked LOSES DATA"]
    for command in ("why", "approve"):
        assert f"LOSES DATA (its public address {address})" in hearth(command, "web").out


@pytest.mark.parametrize(
    "deleting", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["delete", "update"]
)
@pytest.mark.parametrize("way_out", ["claim", "abandon"])
def test_an_object_without_its_marker_is_claimed_or_abandoned(
    tenant, openstack, hearth, cluster, way_out, deleting
):
    stack = tenant.stack("db", resources(data=volume(name="old")))
    stack.ready()
    disk = ids(hearth, "db")["data"]
    openstack.put("block-storage", f"/volumes/{disk}/metadata", {"metadata": {}})
    hearth.ok("retry", "db")
    assert "data: it has lost its marker" in hearth("why", "db").out
    stack.delete() if deleting else stack.edit(template=resources(data=volume(name="new")))
    stack.stalled("OwnershipUnconfirmed")

    advice = purposes(hearth, "db")
    command = f"hearth {way_out} db data -n {tenant.namespace}"
    assert ("losing its data" in advice[command]) == (deleting and way_out == "claim")
    paste(cluster, command)
    stack.gone() if deleting else stack.until(lambda status: status["phase"] == "UPDATE_COMPLETE")
    names = [each["name"] for each in openstack.owned("volumes") if each["id"] == disk]
    assert names == (["old"] if way_out == "abandon" else [] if deleting else ["new"])


@pytest.mark.parametrize(
    ("kind", "behind", "lost"),
    [
        ("port", None, "IP address"),
        ("port", "server", "address"),
        ("port", "router", "IP address"),
        ("port", "floating ip", "public address"),
        ("port", "loadbalancer", "address"),
        ("floating ip", None, "public address"),
        ("subnet", None, "addresses"),
        ("keypair", None, "keypair"),
        ("volume attachment", "server", "not yet written"),
        ("volume attachment", None, "not yet written"),
    ],
)
def test_a_command_that_destroys_a_holder_has_its_loss(kind, behind, lost):
    holder = {"type": kind, "id": "H", "behind": behind and {"type": behind, "id": "B"}}
    assert lost in loss(freeing(holder, {"type": "OS::Neutron::Subnet", "id": "S"}))
