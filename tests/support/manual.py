"""Runs the manual's own commands, word for word."""

import os
import re
import subprocess
import sys
from pathlib import Path

from hearth.sandbox.kubernetes.programs import program

DOCS = Path(__file__).resolve().parents[2] / "docs"


class CommandError(Exception):
    pass


def text(page, heading):
    """What stands between a heading and the next."""
    return re.search(rf"(?ms)^##+ {re.escape(heading)}\n(.*?)(^##|\Z)", (DOCS / page).read_text())[1]


def blocks(page, heading):
    return re.findall(r"(?ms)^```sh\n(.*?)^```", text(page, heading))


def shell(script, cluster, folder):
    """As the cluster's administrator. Returns what it printed."""
    programs = [Path(sys.executable), program("kubectl"), program("helm")]
    path = os.pathsep.join([*(str(each.parent) for each in programs), os.environ["PATH"]])
    settings = {"KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(cluster.directory / "cache")}
    result = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=os.environ | settings | {"PATH": path, "KUBERC": "off"},
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    if result.returncode:
        raise CommandError(result.stdout + result.stderr)
    return result.stdout
