from contextlib import ExitStack

import pytest

from tests.resources.glance.site import site  # noqa: F401
from tests.support.old_cloud import OldCloud


@pytest.fixture
def aged():
    """Makes an `OldCloud`. List it before `stacks`, so that it outlasts them."""
    with ExitStack() as made:
        yield lambda *arguments, **options: made.enter_context(OldCloud(*arguments, **options))
