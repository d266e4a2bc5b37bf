import pytest


@pytest.fixture
def simulated(simulated):
    simulated.faults.timings.load_balancer = 0.02
    return simulated
