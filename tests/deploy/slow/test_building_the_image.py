"""Carries out the Dockerfile's steps in a folder, with a local Python in place of the base image's."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

import pytest

from tests.support.chart import ROOT, container, render

pytestmark = pytest.mark.timeout(900)

YAQL = """\
heat_template_version: 2021-04-16
outputs: {sum: {value: {yaql: {expression: $.data.sum(), data: [1, 2]}}}}
"""


def is_public(path):
    return all(folder.stat().st_mode & stat.S_IXOTH for folder in path.parents)


def base_python():
    """If possible, one that another user can run."""
    own, check = Path(sys.executable).resolve(), "import ensurepip, sys; assert sys.version_info >= (3, 11)"
    for python in filter(None, [own, shutil.which("python3", path=os.defpath)]):
        if is_public(Path(python)) and subprocess.call([python, "-c", check]) == 0:
            return Path(python)
    return own


class Image:
    """Stages take turns in one folder, so that the paths that an installer writes stay true."""

    def __init__(self, folder):
        self.root, self._folder, self._stage = folder / "root", folder, "unnamed"
        base = folder / "base"
        base.mkdir()
        self._python = base_python()
        (base / "python").symlink_to(self._python)
        self._base_path = f"{base}:{os.defpath}"
        text = re.sub(r"(?m)^#.*", "", (ROOT / "Dockerfile").read_text()).replace("\\\n", " ")
        for line in filter(None, text.splitlines()):
            instruction, _, rest = line.partition(" ")
            getattr(self, f"_{instruction.lower()}")(rest)

    def run(self, *arguments):
        """As the image's user, where this process may become it and that user can reach its Python."""
        switch = is_public(self._python) and os.geteuid() == 0
        identity = {"user": self.user, "group": self.user, "extra_groups": []} if switch else {}
        command = [*self.entrypoint, *(arguments or self.command)]
        options = {"cwd": self._workdir_path, "env": self._environment, **identity}
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def _inside(self, text):
        return re.sub(r"(?<![\w./])/(?=\w)", f"{self.root}/", text)

    def _arg(self, rest):
        assert rest.startswith("BASE=python:")

    def _from(self, rest):
        if self.root.exists():
            self.root.rename(self._folder / self._stage)
        (self.root / "tmp").mkdir(parents=True)
        self._stage, self._workdir_path, self.user = rest.split()[-1], self.root, 0
        self._environment = {"PATH": self._base_path}

    def _workdir(self, rest):
        self._workdir_path = Path(self._inside(rest))
        self._workdir_path.mkdir()

    def _copy(self, rest):
        *sources, target = rest.split()
        origin, destination = ROOT, self._workdir_path / self._inside(target)
        if sources[0].startswith("--from="):
            origin = self._folder / sources.pop(0).removeprefix("--from=")
        else:
            assert {f"!{source}" for source in sources} <= set((ROOT / ".dockerignore").read_text().split())
        ignore = shutil.ignore_patterns("__pycache__") if origin == ROOT else None
        for source in (origin / source.lstrip("/") for source in sources):
            if source.is_dir():
                shutil.copytree(source, destination, symlinks=True, ignore=ignore)
            else:
                shutil.copy(source, destination)

    def _run(self, rest):
        # The developer's environment may say where packages come from.
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | self._environment
        subprocess.run(self._inside(rest), shell=True, cwd=self._workdir_path, env=environment, check=True)

    def _env(self, rest):
        for name, _, value in (pair.partition("=") for pair in self._inside(rest).split()):
            self._environment[name] = Template(value).substitute(self._environment)

    def _user(self, rest):
        self.user = int(rest.partition(":")[0])

    def _entrypoint(self, rest):
        self.entrypoint = json.loads(rest)

    def _cmd(self, rest):
        self.command = json.loads(rest)


@pytest.fixture(scope="module")
def image():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Image(Path(folder))


def test_it_holds_neither_the_sources_nor_root(image):
    assert image.user != 0
    assert {path.name for path in image.root.iterdir()} == {"opt", "tmp"}
    modes = {path: path.stat().st_mode for path in (image.root / "opt").rglob("*")}
    assert [
        path for path, mode in modes.items() if mode & (stat.S_IROTH | stat.S_IWOTH) != stat.S_IROTH
    ] == []
    assert "kind: CustomResourceDefinition" in image.run("crds").stdout


def test_the_operator_gets_as_far_as_looking_for_its_cluster(image):
    for arguments in ([], container(render()["Deployment", "hearth"])["args"]):
        result = image.run(*arguments)
        assert (result.returncode, "Cannot use the kubeconfig" in result.stderr) == (1, True), result.stderr


def test_the_child_process_for_expressions_starts(image):
    (image.root / "tmp/main.yaml").write_text(YAQL)
    result = image.run("render", "-t", "tmp/main.yaml", "-o", "json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["outputs"] == {"sum": 3}
