import sys

import pytest

from hearth.resources import catalog
from hearth.resources.unsupported import UNSUPPORTED
from tests.support.stacks import Stuck, hot, resource

GOOD = """
from hearth.resources.api import LedgerType
class Good(LedgerType):
    name, summary = "My::Good", "Works."
class Loose(LedgerType):
    name, summary, properties = "My::Loose", "Does not.", {"size": "integer"}
"""
BROKEN = {
    "My::Absent": ("no_such_module:Thing", "ModuleNotFoundError"),
    "My::Exits": ("my_exit:Thing", "SystemExit"),
    "My::Function": ("os:getcwd", "not a subclass of ResourceType"),
    "My::Misnamed": ("my_types:Good", "must be the same as the entry point's"),
    "My::Loose": ("my_types:Loose", "must be a Property"),
    "OS::Neutron::Net": ("my_types:Good", "a built-in type has that name"),
}


@pytest.fixture
def _plugins(tmp_path, monkeypatch):
    (tmp_path / "my_types.py").write_text(GOOD)
    (tmp_path / "my_exit.py").write_text("raise SystemExit(1)")
    (info := tmp_path / "mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    entries = [f"{name} = {target}" for name, (target, _) in BROKEN.items()]
    (info / "entry_points.txt").write_text(
        "\n".join(["[hearth.resource_types]", *entries, "My::Good = my_types:Good"])
    )
    monkeypatch.syspath_prepend(tmp_path)
    catalog.added.cache_clear()
    yield
    catalog.added.cache_clear()
    sys.modules.pop("my_types", None)


async def test_one_of_heats_other_types_is_refused_with_advice(stack):
    resources = {"net": resource("OS::Neutron::Net"), "old": resource("OS::Neutron::Pool")}
    with pytest.raises(Stuck, match=r"OS::Neutron::Pool is not supported\. Use OS::Octavia::Pool instead"):
        await stack.apply(hot(resources))
    assert not stack.writes


def test_no_type_is_both_supported_and_refused():
    assert not UNSUPPORTED.keys() & catalog.all_types().keys()


def test_each_type_of_the_labs_heat_is_supported_or_refused_by_name(lab):
    theirs = lab.get("orchestration", "/resource_types", admin=True)["resource_types"]
    renamed = ("OS::Ceilometer::", "OS::Metering::", "OS::Quantum")  # by the default registry
    unknown = set(theirs) - catalog.all_types().keys() - UNSUPPORTED.keys()
    assert sorted(name for name in unknown if not name.startswith(renamed)) == []


@pytest.mark.usefixtures("_plugins")
async def test_a_broken_plugin_costs_only_the_stacks_that_use_it(stacks, caplog):
    await stacks.new().apply(hot({"good": resource("My::Good"), "net": resource("OS::Neutron::Net")}))
    for name, (_, complaint) in BROKEN.items():
        assert complaint in catalog.added().problems[name]
        assert f"The type {name} of the package mine cannot be loaded" in caplog.text
    with pytest.raises(Stuck, match="My::Absent of the package mine cannot be loaded: ModuleNotFoundError"):
        await stacks.new().apply(hot({"bad": resource("My::Absent")}))
