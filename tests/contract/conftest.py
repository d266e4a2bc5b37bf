import pytest

pytest.register_assert_rewrite("tests.contract.project")


@pytest.fixture
def project(openstack):
    from tests.contract.project import Project

    with Project(openstack) as made:
        yield made
