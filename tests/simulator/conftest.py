import pytest


@pytest.fixture
def bench():
    from tests.simulator.bench import Bench

    return Bench()
