"""A stack of the optional services leaves Heat, loses its cluster, and is held up by a stranger."""

import json
import secrets

import pytest

from tests.cli.heat.test_taking_over_from_heat import HERE, PATIENCE, Move, retire
from tests.support.homes import lose_cluster
from tests.support.operator import Tenant

SIGNALS = "https://signals.invalid"
HOLDERS = {"zone": "recordset", "secret": "secret container", "share": "share snapshot", "box": "object"}


def lean_on(lab, ids, domain):
    """Returns the service and path of each object that the stranger has made."""
    records, content = f"/zones/{ids['zone']}/recordsets", f"/{ids['box']}/theirs"
    record = lab.post("dns", records, {"name": f"theirs.{domain}", "type": "A", "records": ["192.0.2.2"]})
    held = {"type": "generic", "secret_refs": [{"name": "theirs", "secret_ref": ids["secret"]}]}
    container = lab.post("key-manager", "/containers", held)["container_ref"].rpartition("/")[2]
    snapshot = lab.post("shared-file-system", "/snapshots", {"snapshot": {"share_id": ids["share"]}})
    lab.put("object-store", content, b"data")
    return [
        ("dns", f"{records}/{record['id']}"),
        ("key-manager", f"/containers/{container}"),
        ("shared-file-system", f"/snapshots/{snapshot['snapshot']['id']}"),
        ("object-store", content),
    ]


@pytest.mark.timeout(900)
@pytest.mark.uses("aodh", "barbican", "designate", "manila", "swift")
def test_they_are_imported_recovered_and_never_deleted_under_a_stranger(cluster, namespace, operator, lab):
    def objects():
        return {kind: sorted(each["id"] for each in found) for kind, found in lab.inventory().items()}

    def approve_new_url():
        old = lab.owned("alarms")[0]["alarm_actions"]
        plan = stack.until(lambda status: "plan" in status, PATIENCE)["plan"]
        assert [change["path"] for change in plan["changes"] if change.get("needsApproval")] == ["alarm"]
        assert "/signal" not in json.dumps(plan)
        move.hearth.ok("approve", stack.name)
        stack.ready(PATIENCE)
        (new,) = lab.owned("alarms")[0]["alarm_actions"]
        assert new.startswith(SIGNALS) and [new] != old

    operator.restart("--signal-listen=127.0.0.1:0", f"--signal-url={SIGNALS}")
    tenant, empty, domain = Tenant(cluster, namespace, lab), objects(), f"u{secrets.token_hex(5)}.example."
    move = Move(tenant, "services", (HERE / "services.yaml").read_text(), parameters={"domain": domain})
    move.created()
    stack, before = move.stack, objects()
    move.apply()
    approve_new_url()
    move.has_heats_outputs()
    alarms = lab.owned("alarms")
    retire(move)
    assert (objects(), lab.owned("alarms")) == (before, alarms)

    spec = {name: value for name, value in stack.get()["spec"].items() if not name.startswith("adopt")}
    lose_cluster(tenant, operator)
    tenant.stack(stack.name, **spec).stalled("OwnershipUnconfirmed", PATIENCE)
    lines = move.hearth.ok("recover", stack.name, "--yes", "-o", "json").json["resources"]
    unmatched = {line["path"]: line["finding"] for line in lines if line["finding"] != "Matched"}
    assert unmatched == {"grow": "Assumed"}  # a policy has no object
    approve_new_url()
    assert objects() == before

    stack.edit(template={"resources": {}}, parameters=None)
    plan = stack.until(lambda status: "plan" in status, PATIENCE)["plan"]
    assert {each["path"] for each in plan["changes"] if each.get("losesData")} == {"secret", "key", "share"}
    assert objects() == before

    def held(status):
        stuck = (each for each in status.get("blockers", ()) if each["reason"] == "InUse")
        return {each["path"]: each["heldBy"][0]["type"] for each in stuck} == HOLDERS

    theirs = lean_on(lab, move.heats_outputs, domain)
    stack.delete().until(held, PATIENCE)
    for service, path in theirs:
        lab.delete(service, path)
    stack.gone(PATIENCE)
    assert objects() == empty
