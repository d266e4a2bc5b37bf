from dataclasses import fields

import pytest

pytest.register_assert_rewrite("tests.sandbox.contract.project")


@pytest.fixture
def project(openstack):
    from tests.sandbox.contract.project import Project

    if not openstack.is_real:  # Transitions are waited for in real time, so make them short.
        timings = openstack.faults.timings
        for name in {field.name for field in fields(timings)} - {"token"}:
            setattr(timings, name, getattr(timings, name) / 10)
    with Project(openstack) as made:
        yield made
