import pytest

from tests.support.commands import Hearth
from tests.support.operator import Tenant


@pytest.fixture
def hearth(namespace):
    return Hearth(namespace)


@pytest.fixture
def tenant(cluster, namespace, operator, openstack):
    made = Tenant(cluster, namespace, openstack)
    yield made
    made.clear()
