import json
import subprocess
import sys
from pathlib import Path

import pytest

from hearth.cli.main import main
from hearth.resources.catalog import all_types
from hearth.resources.reference import markdown


@pytest.fixture
def types(capsys):
    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            main(["types", *arguments])
        assert ended.value.code == code
        return capsys.readouterr()

    return run


def test_every_type_is_listed_and_can_be_shown(types):
    assert [line.split()[0] for line in types().out.splitlines()] == list(all_types())
    for each in json.loads(types("-o", "json").out):
        assert types(each["name"]).out.startswith(f"{each['name']}\n")
        assert json.loads(types(each["name"], "-o", "json").out)["summary"] == each["summary"]


def test_a_type_shows_its_rules_and_nested_fields(types):
    text = " ".join(types("OS::Heat::RandomString").out.split())
    assert "length (integer, a change replaces) The number of characters." in text
    assert "Value at least 1, at most 512. Default 32." in text
    assert "character_sequences[].sequence (string) The characters. Required." in text
    assert "value (secret)" in text
    weight = json.loads(types("OS::Octavia::PoolMember", "-o", "json").out)["properties"]["weight"]
    assert (weight["default"], weight["maximum"], weight["onChange"]) == (1, 256, "update")


@pytest.mark.parametrize(
    ("name", "advice"),
    [("OS::Nova::Sever", "Did you mean OS::Nova::Server?"), ("OS::Neutron::Pool", "Use OS::Octavia::Pool")],
)
def test_a_missing_type_is_an_error_with_advice(types, name, advice):
    assert advice in types(name, code=1).err


def test_it_loads_no_client_library():
    command = [sys.executable, "-X", "importtime", "-m", "hearth", "types"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"aiohttp", "cryptography", "kopf", "kubernetes", "openstack", "requests", "yaql"}


def test_the_reference_in_the_docs_is_current():
    written = (Path(__file__).parents[2] / "docs/reference/types.md").read_text(encoding="utf-8")
    assert written.splitlines() == markdown().splitlines(), (
        "docs/reference/types.md is stale: run `make docs`"
    )
