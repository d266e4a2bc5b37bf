"""Heat's API, as the lab's Heat and `hearth api` serve it."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.bench.race import WORKLOADS
from tests.bench.report import Section, table
from tests.bench.rig import Lap
from tests.support.api import frontend_for, in_the_catalog
from tests.support.clients import Clients
from tests.support.lab import Lab
from tests.support.stacks import hot, resource

_TEN_VALUES = hot({f"v{i}": resource("OS::Heat::Value", {"value": i}) for i in range(10)})
_READS = {"list": "/stacks", "show": "/stacks/{}", "resources": "/stacks/{}/resources"}
_READS["events"] = "/stacks/{}/events"
_REPEATS = 15


def measure(options):
    lab, rows = Lab.new_project(), []
    try:
        with lab.exclusive(), frontend_for(lab) as frontend, tempfile.TemporaryDirectory() as folder:
            hearth = frontend.client(lab)
            for workload in ("nested-3", "full-stack"):
                with in_the_catalog(lab, frontend.url) as interface:
                    both = Clients(folder, lab, interface), Clients(folder, lab)
                    laps = [
                        [_create_and_delete(each, workload) for each in both] for _ in range(options.rounds)
                    ]
                rows.append(_row(f"`openstack stack create` and `delete`, {workload}", laps))
            rows += _reads(lab, hearth, options.stacks)
    finally:
        lab.remove()
    return Section(table(["Milliseconds", "Hearth", "Heat", "Hearth ÷ Heat"], rows))


def _create_and_delete(clients, workload):
    """The command polls every 5 s unless it is told otherwise, which a delete cannot be."""
    lap = Lap()
    clients.openstack("stack", "create", "race", "-t", WORKLOADS / f"{workload}.yaml", "--wait", "--poll=1")
    clients.openstack("stack", "delete", "race", "--yes", "--wait")
    return lap.stop().seconds


def _reads(lab, hearth, most):
    """The stack that is read has ten resources. The others have none, or Heat would take an hour."""
    servers = hearth, lab.heat
    stacks, fillers = [server.create(_TEN_VALUES) for server in servers], {server: [] for server in servers}
    for size in (10, most):
        for server, made in fillers.items():
            with ThreadPoolExecutor(3) as pool:
                made += pool.map(server.create, [hot({})] * (size - 1 - len(made)))
        for name, path in _READS.items():
            readers = hearth.get, lambda path: lab.get("orchestration", path)
            laps = [
                [_seconds(read, path.format(stack)) for read, stack in zip(readers, stacks, strict=True)]
                for _ in range(_REPEATS)
            ]
            yield _row(f"{name}, among {size:,} stacks", laps)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lab.heat.delete, fillers[lab.heat]))


def _seconds(read, path):
    lap = Lap()
    read(path)
    return lap.stop().seconds


def _row(name, laps):
    ours, heats = map(median, zip(*laps, strict=True))
    print(name, ours, heats, file=sys.stderr)
    return [name, f"{ours * 1000:,.0f}", f"{heats * 1000:,.0f}", f"{ours / heats:.2f}"]
