"""Runs the manual's own commands, word for word."""

import os
import re
import subprocess
import sys
from pathlib import Path

from hearth.sandbox.kubernetes.programs import program
from tests.support.waiting import eventually

DOCS = Path(__file__).resolve().parents[2] / "docs"
STEP = re.compile(
    r"^<!-- setup\n(?P<setup>.*?)^-->"
    r"|(?P<remarks>(?:^<!-- \w+ -->\n+)*)^```sh\n(?P<script>.*?)^```\n(?:\n*```text\n(?P<output>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
VARIABLE = re.compile(
    r"…|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b(?=[a-z]*\d)[a-z\d]{10,}\b"
    r"|\d{4}-\d\d-\d\d[T ][\d:]+Z?|\b\d+(?:\.\d+)? ?[smh]\b"
)
KEEP_VARIABLES = "exec 2>&1; . ./.variables; trap 'export -p > .variables' EXIT; set -a\n"


class CommandError(Exception):
    pass


def text(page, heading):
    """What stands between a heading and the next."""
    return re.search(rf"(?ms)^##+ {re.escape(heading)}\n(.*?)(^##|\Z)", (DOCS / page).read_text())[1]


def blocks(page, heading):
    return re.findall(r"(?ms)^```sh\n(.*?)^```", text(page, heading))


def as_administrator(cluster):
    """The environment of the cluster's administrator."""
    programs = [Path(sys.executable), program("kubectl"), program("helm")]
    path = os.pathsep.join([*(str(each.parent) for each in programs), os.environ["PATH"]])
    settings = {"KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(cluster.directory / "cache")}
    return os.environ | settings | {"PATH": path, "KUBERC": "off"}


def shell(script, cluster, folder):
    """As the cluster's administrator. Returns what it printed."""
    return _shell(script, as_administrator(cluster), folder)


def _shell(script, environment, folder):
    result = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    if result.returncode:
        raise CommandError(result.stdout + result.stderr)
    return result.stdout


class Reader:
    """Types a page's commands, and checks what they print.

    The ```sh blocks run in order, in one folder, and keep their variables. A ```text block right after one
    lists lines that its output must have. There, `…` stands for any text, and ids, times and white space
    need not match. These comments, which readers do not see, may stand before a block:

        <!-- fails -->         its last command exits with an error
        <!-- eventually -->    it is repeated until it prints those lines
        <!-- setup
        COMMANDS               what the guide takes for granted, or what happens to its reader
        -->
    """

    def __init__(self, folder, environment):
        self._folder, self._environment = folder, environment
        (folder / ".variables").touch()

    def follow(self, page):
        steps = list(STEP.finditer(page.read_text()))
        assert any(step["output"] for step in steps)
        for step in steps:
            remarks = step["remarks"] or ""
            arguments = step["setup"] or step["script"], "fails" in remarks, step["output"] or ""
            eventually(lambda given=arguments: self.run(*given), timeout=90 if "eventually" in remarks else 0)

    def run(self, script, fails=False, output=""):
        try:
            printed, failed = _shell(KEEP_VARIABLES + script, self._environment, self._folder), False
        except CommandError as error:
            printed, failed = str(error), True
        missing = [line for line in output.splitlines() if not shows(printed, line)]
        assert (failed, missing) == (fails, []), f"{script}\nlacks {missing}, and printed:\n{printed}"
        return True


def shows(printed, line):
    pattern = ".*".join(re.escape(piece) for piece in VARIABLE.split(" ".join(line.split())))
    return any(re.search(pattern, " ".join(each.split())) for each in printed.splitlines())
