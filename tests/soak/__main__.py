"""Create, update and delete Stacks while cloud services, the API server and the operator are killed.

It fails unless everything is gone at the end, the operator's log is clean and its memory has levelled off.
It has the lab to itself meanwhile, so tests that need the lab wait.
"""

import argparse
import secrets
import shutil
import signal
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from hearth.cli.commands.crds import manifests
from hearth.sandbox.kubernetes import ControlPlane
from tests.soak.journal import Journal
from tests.soak.soak import USERS, Soak
from tests.support.chart import install
from tests.support.lab import Lab, undisturbed
from tests.support.operator import Operator, Tenant
from tests.support.simulated import simulated_cloud


@contextmanager
def _lab_project():
    with undisturbed():
        lab = Lab.new_project()
        lab.use("barbican", "designate", "swift")
    try:
        with lab.exclusive():
            yield lab
    finally:
        # This also starts a service whose restart was interrupted.
        with undisturbed():
            lab.remove()


_CLOUDS = {"lab": _lab_project, "simulated": simulated_cloud}


@contextmanager
def _installed(cloud, log):
    with ControlPlane() as cluster:
        cluster.install_crds(manifests())
        cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": "soak"}})
        operator = Operator(install(cluster), log)
        # Tests shorten the settling time. Given again, the chart's wins.
        (settle_time,) = (flag for flag in operator.installation.arguments if "--settle-time" in flag)
        try:
            yield Tenant(cluster, "soak", cloud), operator.start(settle_time)
        finally:
            operator.kill()


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="of load and kills; 20 by default")
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="fixes choices, not timing"
    )
    parser.add_argument("--cloud", choices=_CLOUDS, default="lab")
    arguments = parser.parse_args()
    if not 1 <= arguments.minutes <= 600:
        parser.error("--minutes must be from 1 to 600")
    return arguments


def main():
    arguments = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _CLOUDS[arguments.cloud]() as cloud:
        folder = Path(tempfile.mkdtemp(prefix="hearth-soak-"))
        files = f"operator.log and journal.log are in {folder}"
        print(f"Seed {arguments.seed}; {files}", file=sys.stderr)
        with _installed(cloud, folder / "operator.log") as (tenant, operator):
            soak = Soak(tenant, operator, Journal(folder / "journal.log"), arguments.seed)
            problems = soak.run(arguments.minutes * 60)
        print(f"{arguments.minutes:g} min, {USERS} users, {arguments.cloud} cloud, seed {arguments.seed}")
        print(soak.summary(), *problems, sep="\n", flush=True)
        if problems:
            print(f"FAILED; {files}", flush=True)
            return 1
        print("Clean: no Stack, ledger, finalizer or cloud object is left, and the log has no traceback.")
        shutil.rmtree(folder)
        return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except pytest.fail.Exception as no_lab:
        sys.exit(str(no_lab))
    except KeyboardInterrupt:
        sys.exit(130)
