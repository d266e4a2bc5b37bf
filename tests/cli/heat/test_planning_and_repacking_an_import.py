import secrets
from pathlib import Path

import pytest

from tests.support.heat import Heat
from tests.support.operator import StackHandle

WORKLOAD = Path(__file__).parents[2] / "lab" / "workloads" / "nested-3.yaml"


@pytest.mark.timeout(600)
def test_an_import_plans_as_adoptions_and_its_own_files_change_nothing(lab, tenant, hearth, tmp_path):
    heat, name = Heat(lab), f"repacked-{secrets.token_hex(3)}"
    files = {path.name: path.read_text() for path in WORKLOAD.parent.glob("nested-3-*")}
    heat.create(WORKLOAD.read_text(), name, files=files)
    imported, repacked = tmp_path / "imported.yaml", tmp_path / "repacked.yaml"
    imported.write_text(
        hearth.ok("import-heat", name, "--secret", "openstack", "--cloud", lab.cloud_name).out
    )

    plan = hearth.ok("plan", "-f", imported, "-o", "json").json
    tenant.cluster.kubectl("apply", "-f", imported)
    stack = StackHandle(tenant, name)
    status = stack.ready(120)
    assert (plan["create"], plan["adopt"]) == (0, status["resources"]["total"])
    assert {each["name"]: each["after"] for each in plan["outputs"]} == status.get("outputs", {})
    hearth.ok("retire-heat", name)

    repacked.write_text(hearth.ok("pack", "--from", imported, "-t", WORKLOAD).out)
    assert hearth("plan", "-f", repacked, "--exit-code").code == 0
    tenant.cluster.kubectl("apply", "-f", repacked)
    assert stack.ready(60)["lastAppliedRevision"] != status["lastAppliedRevision"]
    stack.delete().gone(120)
