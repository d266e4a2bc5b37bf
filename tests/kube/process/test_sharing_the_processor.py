import asyncio
import threading
import time

import pytest

from hearth.engine.runtime.control import Interrupted
from hearth.kube import processor
from hearth.kube.client.api import Kube
from hearth.kube.client.config import Connection
from hearth.kube.leadership.election import Election
from hearth.kube.leadership.lifeline import Lifeline
from hearth.kube.processor import Evaluations
from hearth.kube.settings import Settings
from hearth.template.data.checkpoints import checkpoint
from tests.kube.replicas import metric
from tests.kube.templates import NETWORK
from tests.support.operator import Tenant, condition
from tests.support.stacks import resource
from tests.support.waiting import eventually, eventually_async


class Hog:
    """An evaluation that claims `seconds` of processor time once it starts, and runs until it is let go."""

    def __init__(self, namespace, seconds):
        self.seconds = seconds
        self.evaluations, self.released = Evaluations(), threading.Event()
        self.starts, self.running = 0, False
        self.task = asyncio.create_task(evaluate(namespace, self._work, self.evaluations))

    def _work(self):
        self.starts, self.running = self.starts + 1, True
        try:
            checkpoint(self.seconds)
            while not self.released.wait(0.05):
                checkpoint()
        finally:
            self.running = False
        return "done"


async def evaluate(namespace, work, evaluations=None, timeout=60):
    processor.namespace.set(namespace)
    async with asyncio.timeout(timeout):
        return await (evaluations or Evaluations()).run(work)


@pytest.fixture
async def hogs():
    """Returns once each has had a turn, and all that may go on do."""
    made = []

    async def start(namespaces, running, seconds=1.0):
        made.extend(Hog(namespace, seconds) for namespace in namespaces)
        await eventually_async(
            lambda: all(hog.starts for hog in made) and sum(hog.running for hog in made) == running
        )
        return made

    yield start
    for hog in made:
        hog.released.set()
    await asyncio.gather(*(hog.task for hog in made), return_exceptions=True)


async def test_small_work_never_waits_for_large_work_of_any_namespace(hogs):
    large = await hogs([f"busy-{number % 6}" for number in range(12)], running=2)
    for namespace in ("quiet", "busy-0"):
        assert await evaluate(namespace, lambda: "small") == "small"
        assert await processor.read(lambda: "read") == "read"
    for hog in large:
        hog.released.set()
    assert [await hog.task for hog in large] == ["done"] * 12


async def test_a_quiet_namespace_takes_a_thread_from_work_that_is_not_large_yet(hogs):
    await hogs(["first", "next", "last"], running=3, seconds=0.1)
    assert await evaluate("newcomer", lambda: "small", timeout=5) == "small"


async def test_one_namespace_leaves_room_for_anothers_large_work(hogs):
    await hogs(["busy"] * 4, running=1)
    *_, other = await hogs(["other"], running=2)
    other.released.set()
    assert (await other.task, other.starts) == ("done", 1)


async def test_a_thread_that_comes_free_goes_to_the_namespace_that_has_used_least(hogs):
    first, *_ = await hogs(["greedy"], running=1)
    await hogs(["second"], running=2)
    await hogs(["greedy"] * 3, running=2)
    *_, modest = await hogs(["modest"], running=2)
    first.released.set()
    await eventually_async(lambda: modest.running and modest.starts == 2, 10)


async def test_a_long_read_passes_its_checkpoints():
    assert await processor.read(lambda: time.sleep(0.05) or checkpoint(1.0) or "read") == "read"


async def test_work_that_is_called_off_ends_whether_it_runs_or_waits(hogs):
    for hog in reversed(await hogs(["busy"] * 2, running=1)):
        hog.evaluations.call_off(Interrupted)
        with pytest.raises(Interrupted):
            await hog.task
        assert not hog.running


@pytest.mark.slow
async def test_the_lease_is_renewed_while_the_loop_is_kept_busy(cluster, namespace):
    connection = Connection()
    connection.namespace = namespace
    async with Kube(connection) as kube:
        election = Election(kube, Settings(lease_duration=3), Lifeline())
        running = asyncio.create_task(election.run())
        term = await election.next_term()
        time.sleep(4)  # noqa: ASYNC251
        assert term.holds
        running.cancel()
        await asyncio.wait([running])


@pytest.mark.slow
def test_forty_slow_stacks_delay_no_small_one_and_can_be_deleted(tenant, cluster, operator, simulated):
    name = f"{tenant.namespace}-neighbour"
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    neighbour, terms = Tenant(cluster, name, simulated.other), metric(operator, "hearth_leader_terms_total")
    # Each takes too little to count as a slow expression.
    values = [
        {"yaql": {"expression": f"range(60).select($ * 2).sum() + {n}", "data": {}}} for n in range(600)
    ]
    resources = {f"r{n}": resource("OS::Heat::Value", {"value": value}) for n, value in enumerate(values)}
    slow = [tenant.stack(f"slow-{number}", {"resources": resources}) for number in range(40)]
    eventually(lambda: len(tenant.ledgers()) >= 40)
    try:
        neighbour.stack("web", NETWORK).ready()
    finally:
        neighbour.clear()
    assert sum(condition(stack.status, "Ready").get("status") == "True" for stack in slow) < 5
    for stack in [stack.delete() for stack in slow]:
        stack.gone()
    assert metric(operator, "hearth_leader_terms_total") == terms
