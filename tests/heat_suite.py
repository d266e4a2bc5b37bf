"""Runs Heat's own tests against `hearth api`, and compares the outcome with what the manual says."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from tests.lab.openstack.oslab.catalog import CORE
from tests.support.account import Account
from tests.support.api import frontend_for
from tests.support.lab import DEFAULT, Lab, add_to_catalog, undisturbed

ROOT = Path(__file__).resolve().parents[1]
SUITE = ROOT / "tests/lab/heat-suite"


def listed_failures():
    """Each is `module.test`, as a row of the manual's table begins."""
    rows = re.findall(r"(?m)^\| (`test_.*?) \|", (ROOT / "docs/reference/heat-api.md").read_text())
    return {name for row in rows for name in re.findall(r"`(.*?)`", row)}


def short(name):
    parts = re.sub(r"[(\[].*", "", name).split(".")
    return f"{parts[-3]}.{parts[-2] if parts[-1] == 'test_request' else parts[-1]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    every = int(os.environ.get("HEARTH_HEAT_EVERY", "1"))
    parser.add_argument("--jobs", default="4")
    options = parser.parse_args()
    names = [line for line in SUITE.with_suffix(".txt").read_text().splitlines() if not line.startswith("#")]
    chosen = [name for name in names if ".api." in name or zlib.crc32(name.encode()) % every == 0]
    subprocess.run([sys.executable, SUITE, "install"], check=True)
    admin = Account(json.loads(DEFAULT.clouds.read_text())["clouds"]["admin"])
    lab = Lab(admin, admin)
    with undisturbed(), tempfile.TemporaryDirectory() as folder, frontend_for(lab) as frontend:
        # The suite's project is to see only the services that always run.
        named = {"name": "heat-suite", "domain_id": "default"}
        lab.call("identity", "POST", "/projects", {"project": named})
        add_to_catalog(lab, lab.get("identity", "/projects", named)["projects"][0]["id"], {CORE})
        only, out = Path(folder, "only.txt"), Path(folder, "results.tsv")
        only.write_text("\n".join(chosen))
        flags = [f"--only={only}", f"--out={out}", f"--endpoint={frontend.url}", f"--jobs={options.jobs}"]
        subprocess.run([sys.executable, SUITE, "run", *flags], check=False)
        outcomes = dict(line.split("\t")[:2] for line in out.read_text().splitlines())
        logs = frontend.api.log + frontend.operator.log
    known = listed_failures()
    surprises = [name for name in chosen if outcomes.get(name) != "pass" and short(name) not in known]
    print(f"{list(outcomes.values()).count('pass')} of {len(chosen)} passed.")
    for name in surprises:
        print(f"Not as docs/reference/heat-api.md says: {outcomes.get(name)} {name}")
    if "Traceback" in logs:
        print(logs[logs.index("Traceback") :][:5000])
    return bool(surprises or "Traceback" in logs)


if __name__ == "__main__":
    sys.exit(main())
