import subprocess
import tomllib

import yaml

from hearth.sandbox.kubernetes.programs import program
from tests.support.chart import CHART, ROOT


def test_the_workflow_is_valid():
    subprocess.run([program("actionlint"), *(ROOT / ".github/workflows").glob("*.yaml")], check=True)


def test_the_wheel_the_chart_and_the_changelog_have_one_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert (chart["version"], chart["appVersion"]) == (version, version)
    assert (ROOT / "CHANGELOG.md").read_text().startswith(f"# Changelog\n\n## {version}\n")
