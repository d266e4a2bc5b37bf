import pytest

from tests.resources.neutron.scenario import Neutron


@pytest.fixture
def neutron(openstack):
    return Neutron(openstack)


@pytest.fixture
def no_leaks(openstack):
    before = openstack.inventory()
    yield
    assert openstack.inventory() == before
