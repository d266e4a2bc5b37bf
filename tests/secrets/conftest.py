import pytest

from tests.support.commands import Hearth


@pytest.fixture
def hearth(namespace):
    return Hearth(namespace)
