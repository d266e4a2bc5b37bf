import os
import subprocess
import sys

import pytest

from hearth.cli.commands import crds
from hearth.cli.main import COMMANDS, main
from hearth.query.errors import UserError

OFFLINE = [name for name in ("crds", "pack", "validate", "render", "types") if name in COMMANDS]
HEAVY = {"kubernetes", "kopf", "aiohttp", "openstack", "keystoneauth1"}


def exit_code(*arguments):
    with pytest.raises(SystemExit) as raised:
        main(arguments)
    return raised.value.code


@pytest.mark.parametrize("command", OFFLINE)
def test_an_offline_command_loads_no_cluster_or_cloud_client(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "hearth", command, "--help"]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & HEAVY


@pytest.mark.parametrize("command", COMMANDS)
def test_every_listed_command_has_help(command, capsys):
    assert exit_code(command, "--help") == 0
    assert f"hearth {command}" in capsys.readouterr().out


def test_wrong_usage_exits_with_2():
    assert (exit_code("--version"), exit_code("nonsense"), exit_code("crds", "--nonsense")) == (0, 2, 2)


def test_a_users_mistake_is_one_line_that_cannot_steer_the_terminal(monkeypatch, capsys):
    def mistaken():
        raise UserError("no such \x1b[2Jfile\u202e\udcff")

    monkeypatch.setattr(crds, "manifests", mistaken)
    assert exit_code("crds") == 1
    assert capsys.readouterr().err == "error: no such \\x1b[2Jfile\\u202e\\udcff\n"


def test_a_reader_that_has_gone_causes_no_complaint():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        command = [sys.executable, "-m", "hearth", "--version"]
        result = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (result.returncode, result.stderr) == (1, b"")
