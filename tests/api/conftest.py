"""A module's tests share one front end for each cloud, so each must leave its project without stacks."""

import pytest

from tests.support.api import frontend_for
from tests.support.simulated import simulated_cloud
from tests.support.waiting import eventually


def pytest_itemcollected(item):
    item.add_marker("slow")


@pytest.fixture(scope="module")
def simulated():
    with simulated_cloud() as cloud:
        yield cloud


@pytest.fixture(scope="module")
def _simulated_frontend(simulated):
    with frontend_for(simulated) as made:
        yield made


@pytest.fixture(scope="module")
def _lab_frontend(lab_project):
    with frontend_for(lab_project) as made:
        yield made


@pytest.fixture
def frontend(request, _cloud_in_use):
    made = request.getfixturevalue("_lab_frontend" if _cloud_in_use.is_real else "_simulated_frontend")
    before = len(made.api.log), len(made.operator.log)
    yield made
    logs = made.api.log[before[0] :] + made.operator.log[before[1] :]
    print(logs)
    assert "Traceback" not in logs


@pytest.fixture
def heat(frontend, _cloud_in_use):
    """Deletes what the test has left, and checks that nothing remains of it."""
    client, before = frontend.client(_cloud_in_use), _cloud_in_use.inventory()
    yield client
    for stack in client.tenant.list("stacks"):
        if "heatApi" in stack["spec"]:
            client.call("DELETE", f"/stacks/{stack['spec']['stackName']}/{stack['spec']['stackId']}")
        elif "hearth-operator.io/snapshot" not in stack["metadata"].get("labels", {}):
            client.tenant.delete("stacks", stack["metadata"]["name"])
    eventually(lambda: not client.tenant.list("stacks"), 120)
    eventually(lambda: not client.kept("inputs", "trust", "snapshot-inputs"))
    assert (_cloud_in_use.inventory(), client.trusts()) == (before, [])
