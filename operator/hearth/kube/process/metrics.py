"""/metrics. A scrape looks at the status that each worker already holds, and reads nothing.

Only Stacks that are stuck or being deleted have series of their own, and no resource has any.
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Any

from aiohttp import web
from prometheus_client import ProcessCollector, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hearth.engine.model.report import Verb
from hearth.kube.leadership.shards import ledger_shard, stack_shard
from hearth.kube.objects.stack import Stack
from hearth.kube.process.calls import CallMetrics
from hearth.kube.process.replica import Replica
from hearth.kube.stacks.fleet import Fleet

_PHASES = [f"{verb}_{end}" for verb in Verb for end in ("IN_PROGRESS", "COMPLETE", "FAILED")]
_TEXT = "text/plain; version=0.0.4; charset=utf-8"


class Metrics(Collector):
    def __init__(self, replica: Replica, calls: CallMetrics) -> None:
        self._replica, self._registry = replica, calls.registry
        self._version = version("hearth-operator")
        disable_created_metrics()  # type: ignore[no-untyped-call]
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    async def answer(self, _: web.Request) -> web.Response:
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": _TEXT})

    def collect(self) -> Iterator[Metric]:
        replica, labels = self._replica, ["lease", "shard"]
        election, lease = replica.election, (replica.election.name, replica.settings.shard)
        yield _gauge("build_info", "The release of Hearth.", ["version"], {self._version: 1})
        yield _gauge("leader", "1 on the active replica.", labels, {lease: election.leading})
        terms = CounterMetricFamily("hearth_leader_terms", "Times it became active.", labels=labels)
        terms.add_metric(lease, election.terms)
        yield terms
        yield _gauge("watches_connected", "1 while changes are seen.", [], {(): replica.watches.connected})
        shards = Counter(stack_shard(stack["labels"]) for stack in replica.directory.stacks.values())
        yield _gauge("shard_stacks", "Stacks that this replica sees, by their shard.", ["shard"], shards)
        if replica.fleet:
            yield from self._of_fleet(replica.fleet)

    def _of_fleet(self, fleet: Fleet) -> Iterator[Metric]:
        workers, directory = fleet.workers.values(), self._replica.directory
        orphans = sum(
            key not in directory.stacks and ledger_shard(head) == self._replica.settings.shard
            for key, head in directory.heads.items()
        )
        yield _gauge("orphaned_ledgers", "Ledgers without a Stack.", [], {(): orphans})
        queued = sum(worker.has_work for worker in workers)
        yield _gauge("queue_depth", "Stacks with a pass due or under way.", [], {(): queued})
        ages = [time.monotonic() - worker.busy_since for worker in workers]
        yield _gauge("longest_pass_seconds", "The oldest pass under way.", [], {(): max([0, *ages])})
        yield from _of_stacks([worker.stack for worker in workers if worker.stack])


def _of_stacks(stacks: Sequence[Stack]) -> Iterator[Metric]:
    phases: Counter[str] = Counter(dict.fromkeys(_PHASES, 0))
    reasons: Counter[str] = Counter()
    stuck, deleting, drifted, now = {}, {}, 0, time.time()
    for stack in stacks:
        if (phase := stack.status.get("phase", "")) in phases:
            phases[phase] += 1
        if (stalled := stack.condition("Stalled")).get("status") == "True":
            reasons[stalled["reason"]] += 1
            stuck[stack.namespace, stack.name, stalled["reason"]] = _moment(stalled["lastTransitionTime"])
        if began := stack.metadata.deletion_timestamp:
            deleting[stack.namespace, stack.name] = max(now - _moment(began), 0)
        drifted += stack.condition("Drifted").get("status") == "True"
    place = ["namespace", "stack"]
    yield _gauge("stacks", "Stacks by phase.", ["phase"], phases)
    yield _gauge("stacks_stuck", "Stuck Stacks by reason.", ["reason"], reasons)
    yield _gauge("stacks_drifted", "Stacks whose cloud differs from what was applied.", [], {(): drifted})
    yield _gauge("stack_stuck_since_timestamp_seconds", "When a Stack stalled.", [*place, "reason"], stuck)
    yield _gauge("stack_delete_age_seconds", "How long ago a pending delete was asked for.", place, deleting)


def _gauge(name: str, meaning: str, labels: Sequence[str], samples: Mapping[Any, float]) -> Metric:
    """`samples` is by the labels' values, or by the value of the only label."""
    family = GaugeMetricFamily(f"hearth_{name}", meaning, labels=labels)
    for values, value in samples.items():
        family.add_metric([values] if isinstance(values, str) else values, float(value))
    return family


def _moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
