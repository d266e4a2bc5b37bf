"""The operator's own cost: a real API server and operator, on the simulated cloud over HTTP."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from tests.bench.report import Section, table
from tests.bench.rig import Lap, running_rig
from tests.support.operator import GROUP, hot
from tests.support.simulated import simulated_cloud
from tests.support.waiting import eventually

_APPLIES = 15
_SIZES = 1_000, 10_000

_AT_REST = 60
_QUIET = 5


def networks(count, name="first"):
    resources = {f"n{index}": {"type": "OS::Neutron::Net"} for index in range(1, count)}
    return json.dumps(
        {
            "heat_template_version": "2021-04-16",
            "resources": {"n0": {"type": "OS::Neutron::Net", "properties": {"name": name}}, **resources},
        }
    )


def latency(_options):
    with simulated_cloud() as cloud, running_rig() as rig, ThreadPoolExecutor(1) as pool:
        tenant, requests, times = rig.tenant(cloud), cloud.simulator.requests, []
        reference = {"secretName": "openstack", "cloudName": cloud.cloud_name}
        for index in range(_APPLIES + 1):
            stack = {
                "apiVersion": f"{GROUP}/v1alpha1",
                "kind": "Stack",
                "metadata": {"name": f"quick-{index}", "namespace": tenant.namespace},
                "spec": {"cloudCredentialsRef": reference, "template": hot(networks(1))},
            }

            def apply(stack=stack):
                requests.clear()
                lap = Lap()
                applying = pool.submit(rig.cluster.kubectl, "apply", "-f", "-", stdin=json.dumps(stack))
                while not any((each.method, each.path) == ("POST", "/networks") for each in requests.copy()):
                    if applying.done():
                        applying.result()
                    time.sleep(0.002)
                times.append(lap.stop().seconds)

            rig.timed(tenant, apply)
    warm = sorted(times[1:])
    return Section(
        f"From starting `kubectl apply` to the first POST: {median(warm):.2f} s "
        f"({warm[0]:.2f}-{warm[-1]:.2f} over {len(warm)} new Stacks), "
        f"and {times[0]:.2f} s for an operator's first."
    )


def nested_values(count, name="first"):
    """One value, and a group of nested stacks with nine each."""
    value = {"type": "OS::Heat::Value", "properties": {"value": {"get_param": "text"}}}
    member = {"parameters": {"text": {"type": "string"}}, "resources": {f"v{i}": value for i in range(9)}}
    members = {
        "count": count // 10 - 1,
        "resource_def": {"type": "member.yaml", "properties": {"text": "%index%"}},
    }
    resources = {
        "one": {"type": "OS::Heat::Value", "properties": {"value": name}},
        "group": {"type": "OS::Heat::ResourceGroup", "properties": members},
    }
    return {"template": hot({"resources": resources}), "files": {"member.yaml": hot(member)}}


def size(_options):
    shapes = {"Networks": lambda *given: {"template": networks(*given)}, "Nested values": nested_values}
    return Section("\n\n".join(_sizes(name, spec) for name, spec in shapes.items()))


def _sizes(name, spec):
    (small, _), (large, _) = results = [_one_stack(spec, count) for count in _SIZES]
    rows = [
        [
            f"{step}, seconds",
            f"{one.seconds:.2f}",
            f"{other.seconds:.2f}",
            f"{other.seconds / one.seconds:.1f}",
        ]
        for step, one, other in zip(("Create", "Change one resource", "Delete"), small, large, strict=True)
    ]
    largest = [max(lap.status_bytes for lap in laps) / 1024 for laps, _ in results]
    rows.append(["Largest status, KiB", *(f"{each:.1f}" for each in largest), ""])
    rows.append(["Resident memory, MiB", *(f"{memory:.0f}" for _, memory in results), ""])
    shares = (f"{laps[1].seconds / laps[0].seconds:.0%}" for laps, _ in results)
    rows.insert(2, ["The change, as a share of the create", *shares, ""])
    return table([f"{name} in one Stack", *(f"{count:,}" for count in _SIZES), "Ratio"], rows)


def _one_stack(spec, count):
    with simulated_cloud() as cloud, running_rig() as rig:
        tenant = rig.tenant(cloud)
        rig.timed(tenant, lambda: tenant.stack("warm-up", networks(1)))
        changed = {"spec": spec(count, "second")}
        laps = [rig.timed(tenant, lambda: tenant.stack("large", **spec(count)))]
        laps.append(rig.timed(tenant, lambda: tenant.patch("stacks", "large", changed)))
        memory = rig.memory()
        laps.append(rig.timed(tenant, lambda: tenant.delete("stacks", "large")))
    return laps, memory


def fleet(options):
    with simulated_cloud() as cloud, running_rig(audit=True) as rig:
        idle, requests, tenth = rig.memory(), cloud.simulator.requests, options.fleet // 10

        def create(tenant):
            for index in range(tenth):
                tenant.stack(f"stack-{index}", networks(10), interval="24h")

        laps, project = [], cloud
        for _ in range(10):
            tenant = rig.tenant(project := project.other)
            laps.append(rig.timed(tenant, partial(create, tenant), tenth).seconds)
            print(f"{tenth} more in {laps[-1]:.0f} s, {rig.memory():.0f} MiB", file=sys.stderr)
        _come_to_rest(rig)
        writes, cpu = _writes(rig), rig.cpu_seconds()
        time.sleep(_AT_REST)
        cpu, writes, memory = rig.cpu_seconds() - cpu, _writes(rig) - writes, rig.memory()

        requests.clear()
        before, restart = _writes(rig), Lap()
        rig.start()
        _come_to_rest(rig)
        restart.stop()
        changes = sum(each.method != "GET" and each.path != "/auth/tokens" for each in requests.copy())
        rows = [
            ["An idle operator, resident", f"{idle:.0f} MiB"],
            [f"Creating {options.fleet:,} Stacks of 10 networks, in 10 projects", f"{sum(laps):.0f} s"],
            ["The first tenth of them, and the last", f"{laps[0]:.0f} s, {laps[-1]:.0f} s"],
            ["Resident with them", f"{memory:.0f} MiB"],
            [f"CPU over {_AT_REST} s at rest", f"{cpu / _AT_REST:.1%} of a core"],
            ["Kubernetes writes in that time, the Lease aside", writes],
            ["From SIGKILL until at rest again", f"{restart.seconds - _QUIET:.0f} s"],
            ["Cloud writes in that restart", changes],
            ["Kubernetes writes in that restart, the Lease aside", _writes(rig) - before],
        ]
    return Section(table(["", "Measured"], rows))


def _writes(rig):
    ours = (each for each in rig.cluster.writes() if each["user"]["username"].endswith(":hearth"))
    return sum(each["objectRef"]["resource"] != "leases" for each in ours)


def _come_to_rest(rig):
    def quiet():
        before = rig.cpu_seconds()
        time.sleep(_QUIET)
        return rig.cpu_seconds() - before < _QUIET / 20

    eventually(quiet, 600, what="the operator to come to rest")
