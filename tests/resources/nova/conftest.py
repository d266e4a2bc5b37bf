import pytest

from tests.resources.glance.site import site  # noqa: F401

pytest.register_assert_rewrite("tests.resources.nova.compute")


@pytest.fixture
async def hand(_cloud_in_use, stacks):
    """The cloud as someone else uses it. The test must leave its inventory as it was."""
    from tests.resources.nova.compute import ByHand

    if not _cloud_in_use.is_real:
        timings = _cloud_in_use.faults.timings
        for name in vars(type(timings))["__slots__"]:
            if name.startswith(("server", "volume", "attach", "detach", "snapshot", "backup", "image")):
                setattr(timings, name, getattr(timings, name) / 4)
    before, made = _cloud_in_use.inventory(), ByHand(_cloud_in_use)
    yield made
    await stacks.close()
    made.clear()
    assert _cloud_in_use.inventory() == before
