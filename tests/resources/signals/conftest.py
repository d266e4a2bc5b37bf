import pytest

from tests.support.signals import Caller, listened_to


@pytest.fixture
async def stack(stacks):
    """With the operator's own listener in front of it."""
    async with listened_to(stacks) as made:
        yield made


@pytest.fixture
def caller(stack):
    return Caller(stack)
