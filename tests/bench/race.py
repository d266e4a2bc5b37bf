"""Hearth, Heat and a script on the lab: seconds from the request to the final state, create plus delete."""

import json
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from tests.bench import tofu
from tests.bench.report import Section, table
from tests.bench.rig import Lap, running_rig
from tests.bench.scripts import SCRIPTS, Direct
from tests.lab.openstack.oslab.services import SERVICES
from tests.support.account import Account
from tests.support.clients import Clients
from tests.support.cloud import Cloud
from tests.support.lab import Lab
from tests.support.operator import hot
from tests.support.proxy import FaultProxy

WORKLOADS = Path(__file__).parents[1] / "lab" / "workloads"
GROUP = "100 nested stacks"
CONTESTANTS = ("Hearth", "Heat", "Script")
TOFU = "OpenTofu"
_DELAY = 0.05
_HEAT_POLL = 0.1
_COUNTED = ("nova-api", "neutron-api", "cinder-api", "glance-api")


@dataclass
class Run:
    seconds: float
    calls: int


def inputs(workload):
    """The template's text, and its files."""
    if workload == GROUP:
        member = hot({"resources": {"value": {"type": "OS::Heat::Value", "properties": {"value": 1}}}})
        properties = {"count": 100, "resource_def": {"type": "member.yaml"}}
        group = {"type": "OS::Heat::ResourceGroup", "properties": properties}
        return hot({"resources": {"group": group}}), {"member.yaml": member}
    files = {path.name: path.read_text() for path in WORKLOADS.glob(f"{workload}-*child.yaml")}
    return (WORKLOADS / f"{workload}.yaml").read_text(), files


class Race:
    """`way` is the lab as Hearth and the script reach it."""

    def __init__(self, rig, lab, way):
        self._rig, self._lab, self._tenant, self._direct = rig, lab, rig.tenant(way), Direct(way)
        self._empty = lab.inventory()

    def run(self, contestant, workload):
        logs = {log: log.stat().st_size for log in (SERVICES[name].log for name in _COUNTED)}
        seconds = getattr(self, f"_{contestant.lower()}")(workload)
        calls = sum(_requests_since(log, offset) for log, offset in logs.items())
        assert self._lab.inventory() == self._empty, f"{contestant} left something of {workload}"
        print(f"{workload:18} {contestant:7} {seconds:7.2f} s {calls:5} calls", file=sys.stderr)
        return Run(seconds, calls)

    def heats_memory(self):
        return sum(SERVICES[name].rss_mib() for name in ("heat-api", "heat-engine"))

    def _hearth(self, workload):
        (template, files), tenant = inputs(workload), self._tenant
        create = self._rig.timed(tenant, lambda: tenant.stack("race", template, files=files))
        return create.seconds + self._rig.timed(tenant, lambda: tenant.delete("stacks", "race")).seconds

    def _heat(self, workload):
        (template, files), heat, lap = inputs(workload), self._lab.heat, Lap()

        def reach(final):
            while (shown := heat.show(stack, resolve_outputs=False))["stack_status"] != final:
                assert not shown["stack_status"].endswith("FAILED"), shown["stack_status_reason"]
                time.sleep(_HEAT_POLL)

        stack = heat.create(template, expect=None, files=files)
        reach("CREATE_COMPLETE")
        heat.delete(stack, expect=None)
        reach("DELETE_COMPLETE")
        return lap.stop().seconds

    def _opentofu(self, workload):
        with tempfile.TemporaryDirectory() as folder, tofu.cinder_by_its_old_name(self._lab):
            clients = Clients(folder, self._lab)
            clients.configure_tofu(resource=tofu.resources(workload, self._direct))
            lap = Lap()
            clients.tofu("apply", "-auto-approve")
            clients.tofu("destroy", "-auto-approve")
            return lap.stop().seconds

    def _script(self, workload):
        lap = Lap()
        for _ in SCRIPTS[workload](self._direct):
            pass
        return lap.stop().seconds


def _requests_since(log, offset):
    with log.open("rb") as lines:
        lines.seek(offset)
        return sum(line.startswith(b"ACCESS ") for line in lines)


class _Distance(FaultProxy):
    def _forward(self, *request):
        time.sleep(_DELAY)
        return super()._forward(*request)


def from_afar(options):
    """Heat runs inside the cloud, so the distance is Hearth's and the script's alone."""
    lab, rows = Lab.new_project(), []
    try:
        with lab.exclusive(), running_rig() as rig, _Distance(lab) as proxy:
            entry = json.loads(proxy.clouds_yaml)["clouds"][lab.cloud_name]
            race, both = Race(rig, lab, Cloud(Account(entry), lab.admin)), ("Hearth", "Script")
            for contestant in both:
                race.run(contestant, "full-stack")
            for workload in options.workload or SCRIPTS:
                laps = [[race.run(each, workload).seconds for each in both] for _ in range(options.rounds)]
                rows.append([workload, *map(median, zip(*laps, strict=True))])
    finally:
        lab.remove()
    mean = geometric_mean(ours / floor for _, ours, floor in rows)
    rows = [[name, f"{ours:.2f}", f"{floor:.2f}", f"{ours / floor:.2f}"] for name, ours, floor in rows]
    return Section(
        table(["Workload", *both, "Hearth ÷ script"], [*rows, ["**Geometric mean**", "", "", f"{mean:.2f}"]])
    )


def measure(options):
    runs = defaultdict(list)
    contestants = [name for name in CONTESTANTS if name != "Heat" or not options.without_heat]
    workloads = options.workload or [*SCRIPTS, GROUP]
    lab = Lab.new_project()
    try:
        with lab.exclusive(), running_rig() as rig:
            race = Race(rig, lab, lab)
            for contestant in contestants:  # Logins, imports and caches, in the cloud too.
                race.run(contestant, "full-stack")
            for turn in range(options.rounds):
                order = contestants[turn % len(contestants) :] + contestants[: turn % len(contestants)]
                for workload in workloads:
                    for contestant in order:
                        if workload != GROUP or contestant == "Hearth" or (contestant, turn) == ("Heat", 0):
                            runs[workload, contestant].append(race.run(contestant, workload))
            for workload in () if options.without_heat else set(workloads) - {GROUP}:
                runs[workload, TOFU].append(race.run(TOFU, workload))
            memory = rig.memory(), race.heats_memory()
    finally:
        lab.remove()
    medians = {key: median(run.seconds for run in found) for key, found in runs.items()}
    return Section(
        _table(workloads, runs, medians, memory), {k: v for k, v in medians.items() if k[0] != GROUP}
    )


def _table(workloads, runs, medians, memory):
    def seconds(found):
        times = sorted(run.seconds for run in found)
        spread = f" ({times[0]:.2f}-{times[-1]:.2f})" if len(times) > 1 else ""
        return f"{median(times):.2f}{spread}" if times else ""

    def ratio(names, above, below):
        if not names or any((name, each) not in medians for name in names for each in (above, below)):
            return ""
        return f"{geometric_mean(medians[name, above] / medians[name, below] for name in names):.2f}"

    def row(name):
        found = [runs.get((name, each), []) for each in CONTESTANTS]
        calls = " / ".join(f"{median(run.calls for run in each):.0f}" for each in found if each)
        return [name, *map(seconds, found), seconds(runs.get((name, TOFU), [])), *ratios([name]), calls]

    def ratios(names):
        return ratio(names, "Heat", "Hearth"), ratio(names, "Hearth", "Script")

    scripted = [name for name in workloads if name in SCRIPTS]
    rows = [*map(row, scripted), ["**Geometric mean**", "", "", "", "", *ratios(scripted), ""]]
    rows += [row(GROUP)] if GROUP in workloads else []
    head = ["Workload", *CONTESTANTS, TOFU, "Heat ÷ Hearth", "Hearth ÷ script", "Calls of the first three"]
    return (
        f"{table(head, rows)}\n\nResident memory afterwards: Hearth {memory[0]:.0f} MiB; "
        f"Heat's API and engine {memory[1]} MiB, before its database and queue."
    )
