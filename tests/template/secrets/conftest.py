import pytest

from tests.support.commands import Hearth


@pytest.fixture
def hearth(namespace):
    """The command against a cluster, in place of the offline one of the folder above."""
    return Hearth(namespace)
