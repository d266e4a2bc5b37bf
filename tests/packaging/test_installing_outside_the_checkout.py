"""An editable install hides missing files and undeclared dependencies. These installs do not."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

from hearth.cli.main import COMMANDS

pytestmark = pytest.mark.timeout(900)

ROOT = Path(__file__).resolve().parents[2]
UV = (sys.executable, "-m", "uv")


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that both are proven."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """Runs a program of a new environment that holds Hearth and only what it declares."""
    folder = tmp_path_factory.mktemp(request.param)
    source = request.getfixturevalue("wheel") if request.param == "wheel" else f"git+{ROOT.as_uri()}"
    run(*UV, "venv", "--python", sys.executable, "venv", cwd=folder)
    constraints = ("--constraint", (ROOT / ".ci/constraints.txt").as_uri())
    run(*UV, "pip", "install", "--compile-bytecode", "--python", "venv", *constraints, source, cwd=folder)
    return lambda program, *arguments: run(folder / "venv/bin" / program, *arguments, cwd=folder)


def test_the_wheel_holds_every_file_of_the_package(wheel):
    tracked = run("git", "ls-files", "hearth", cwd=ROOT / "operator").splitlines()
    crds = [f"hearth/crds/{path.name}" for path in (ROOT / "crds").iterdir()]
    with zipfile.ZipFile(wheel) as archive:
        assert {*tracked, *crds} - {"hearth/crds"} <= set(archive.namelist())


def test_it_prints_the_repositorys_crd(installed):
    crd = yaml.safe_load((ROOT / "crds/stacks.yaml").read_text())
    assert crd in yaml.safe_load_all(installed("hearth", "crds"))


def test_every_command_loads_under_both_names(installed):
    assert installed("kubectl-hearth", "--version") == installed("hearth", "--version")
    for command in COMMANDS:
        assert f"kubectl hearth {command}" in installed("kubectl-hearth", command, "--help")


def test_the_demo_runs(installed):
    assert "CREATE_COMPLETE" in installed("hearth", "demo")
