"""Every test here runs the real `hearth run` against a real API server and real OpenStack.

That is each profile of the lab, and the default one played as Queens, unless the test names its clouds.
"""

import pytest

from tests.support.old_cloud import OldCloud
from tests.support.proxy import FaultProxy


@pytest.fixture(params=["lab", "strict_lab", "old_cloud"])
def openstack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def proxy(tenant, openstack):
    """The tenant's credentials lead through it."""
    if isinstance(openstack, OldCloud):
        yield openstack.proxy
        return
    with FaultProxy(openstack) as between:
        tenant.put_secret("openstack", {"clouds.yaml": between.clouds_yaml})
        yield between


@pytest.fixture
def nothing_is_left(tenant, openstack):
    """Asserts that the project's inventory is what it was before the test, and that no ledger remains."""
    before = openstack.inventory()

    def check():
        assert openstack.inventory() == before
        assert tenant.ledgers() == []

    return check
