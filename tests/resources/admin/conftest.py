import pytest

from tests.support.scenery import play


@pytest.fixture
def scene():
    """As everywhere, but the Stack logs in as an admin."""

    def as_admin(story):
        async def told(cloud, stack):
            with cloud.state() as world:
                world.users["demo"].admin = True
            await story(cloud, stack)

        play(told)

    return as_admin
