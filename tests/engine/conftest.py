import pytest


@pytest.fixture(autouse=True)
def _quick_cloud(request):
    """These tests are about the engine, so the simulated cloud takes almost no time."""
    if request.node.get_closest_marker("lab") or not {"simulated", "stacks"} & set(request.fixturenames):
        return
    timings = request.getfixturevalue("simulated").faults.timings
    timings.server_build = timings.server_delete = timings.volume_create = timings.volume_delete = 0.01
