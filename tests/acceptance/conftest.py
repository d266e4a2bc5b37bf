"""Every test here runs the real `hearth run` against a real API server and the real OpenStack of the lab."""

import pytest

from tests.support.operator import Tenant
from tests.support.proxy import FaultProxy


@pytest.fixture
def tenant(cluster, namespace, operator, lab):
    made = Tenant(cluster, namespace, lab)
    yield made
    made.clear()


@pytest.fixture
def proxy(tenant, lab):
    """The tenant's credentials lead through it."""
    with FaultProxy(lab) as between:
        tenant.put_secret("openstack", {"clouds.yaml": between.clouds_yaml})
        yield between


@pytest.fixture
def nothing_is_left(tenant, lab):
    """Asserts that the project's inventory is what it was before the test, and that no ledger remains."""
    before = lab.inventory()

    def check():
        assert lab.inventory() == before
        assert tenant.ledgers() == []

    return check
