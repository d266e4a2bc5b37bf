"""Every type in the catalog has the properties and attributes that the lab's Heat gives it."""

import pytest

from hearth.resources.catalog import all_types
from tests.support.heat_schemas import disagreements


@pytest.mark.uses("aodh", "barbican", "designate", "manila", "swift")
@pytest.mark.parametrize("name", all_types())
def test_a_type_is_declared_as_in_heat(lab, name):
    assert disagreements(lab, all_types()[name]) == []
