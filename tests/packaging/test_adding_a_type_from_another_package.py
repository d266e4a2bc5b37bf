import subprocess
import sys
from pathlib import Path

import pytest

from hearth.cli.main import main
from hearth.resources import catalog

EXAMPLE = Path(__file__).parents[2] / "examples/custom-type"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder, EXAMPLE]
    subprocess.run(install, check=True)
    return folder


@pytest.fixture(autouse=True)
def _installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    catalog.added.cache_clear()
    yield
    catalog.added.cache_clear()


def test_the_command_line_knows_the_example(capsys):
    for arguments in (
        ["types", "Example::Cinder::Snapshot"],
        ["validate", "-t", str(EXAMPLE / "template.yaml")],
    ):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        assert ended.value.code == 0
    assert "A snapshot of a volume." in capsys.readouterr().out


async def test_the_example_lives_a_whole_life(stacks, openstack):
    before, template = openstack.inventory(), (EXAMPLE / "template.yaml").read_text()
    first, second = stacks.new(), stacks.new()
    await first.apply(template)
    assert first.outputs == {"size": 1}
    await first.apply(template, parameters={"name": "renamed"})
    ids = first.ids()
    await first.delete(retain=True)
    assert [(each["name"], each["metadata"]) for each in openstack.owned("snapshots")] == [("renamed", {})]
    await second.apply(template, parameters={"name": "renamed"}, adopt=ids)
    assert await second.drift() == []
    await second.delete()
    assert openstack.inventory() == before
