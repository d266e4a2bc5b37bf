"""Writes the files that follow from crds/ and the chart. With --check it only names those that are stale."""

import re
import subprocess
import sys
from pathlib import Path

from hearth.sandbox.kubernetes.programs import program

ROOT = Path(__file__).resolve().parents[1]
CHART = ROOT / "charts/hearth"
CRD_COPIES = (CHART / "files/crds", ROOT / "deploy/crds")
HEADER = "# Written by `make manifests` from {}. Do not edit.\n"


def generated() -> dict[Path, str]:
    crds = {path.name: path.read_text() for path in sorted((ROOT / "crds").glob("*.yaml"))}
    files = {
        folder / name: HEADER.format("crds/") + text for folder in CRD_COPIES for name, text in crds.items()
    }
    options = ("--namespace=hearth-system", "--set=crds.byOperator=true")
    rendered = subprocess.check_output([program("helm"), "template", "hearth", CHART, *options], text=True)
    tidy = re.sub(r"(?m)^(# Source: .*)?\n", "", rendered)
    return files | {ROOT / "deploy/operator.yaml": HEADER.format("charts/hearth") + tidy}


def main() -> int:
    wanted = generated()
    present = {
        path: path.read_text()
        for path in {*wanted, *(path for folder in CRD_COPIES for path in folder.glob("*"))}
        if path.exists()
    }
    stale = sorted(path for path in {*wanted, *present} if wanted.get(path) != present.get(path))
    if "--check" in sys.argv:
        for path in stale:
            print(f"{path.relative_to(ROOT)} is stale. Run `make manifests`.")
        return 1 if stale else 0
    for path in stale:
        if path in wanted:
            path.parent.mkdir(exist_ok=True)
            path.write_text(wanted[path])
        else:
            path.unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
