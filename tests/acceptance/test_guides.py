"""Each guide's commands run word for word, and print what the guide says.

The ```sh blocks run in order, in one folder and one namespace, and keep their variables. A ```text block
right after one lists lines that its output must have. There, `…` stands for any text, and ids, times and
white space need not match. These comments, which readers do not see, may stand before a block:

    <!-- fails -->         its last command exits with an error
    <!-- eventually -->    it is repeated until it prints those lines
    <!-- setup
    COMMANDS               what the guide takes for granted, or what happens to its reader
    -->
"""

import re
import shutil

import pytest

from tests.support.manual import DOCS, CommandError, shell
from tests.support.waiting import eventually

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
ADDONS = {"regions": ["region-two"]}
# They need more than a namespace and a project, such as Helm, Heat or Flux.
TESTED_ELSEWHERE = (
    *("availability", "backing-up", "extending", "gitops", "installing", "keeping-objects", "migrating"),
    *("monitoring", "moving-a-cloud", "network", "signals"),
)
GUIDES = [
    pytest.param(page, id=page.stem, marks=pytest.mark.uses(*ADDONS.get(page.stem, ())))
    for page in sorted((DOCS / "guides").glob("*.md"))
    if page.stem not in TESTED_ELSEWHERE
]


@pytest.mark.parametrize("openstack", ["lab"], indirect=True)
@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_works(page, lab, tenant, cluster, nothing_is_left, tmp_path):
    tenant.put_secret("openstack", {"clouds.yaml": lab.clouds_yaml.replace('"demo":', '"openstack":')})
    kubeconfig = shutil.copy(cluster.kubeconfig, tmp_path / ".kubeconfig")
    (tmp_path / ".variables").write_text(f"export KUBECONFIG={kubeconfig}\n")

    def run(script, fails=False, output=""):
        try:
            printed, failed = shell(KEEP_VARIABLES + script, cluster, tmp_path), False
        except CommandError as error:
            printed, failed = str(error), True
        missing = [line for line in output.splitlines() if not shows(printed, line)]
        assert (failed, missing) == (fails, []), f"{script}\nprinted:\n{printed}"
        return True

    run(f"kubectl config set-context --current --namespace {tenant.namespace}")
    steps = list(STEP.finditer(page.read_text()))
    assert any(step["output"] for step in steps)
    for step in steps:
        remarks = step["remarks"] or ""
        arguments = step["setup"] or step["script"], "fails" in remarks, step["output"] or ""
        eventually(lambda given=arguments: run(*given), timeout=90 if "eventually" in remarks else 0)
    run("kubectl delete stacks --all --timeout=3m")
    nothing_is_left()


def shows(printed, line):
    pattern = ".*".join(re.escape(piece) for piece in VARIABLE.split(" ".join(line.split())))
    return any(re.search(pattern, " ".join(each.split())) for each in printed.splitlines())
