import pytest


@pytest.fixture
def bench():
    from tests.sandbox.openstack.bench import Bench

    return Bench()
