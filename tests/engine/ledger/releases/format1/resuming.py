"""Starts an engine on a recorded moment. The release runs this too, to say what should come of it."""

import asyncio
import gzip
from collections import Counter
from random import Random

from hearth.sandbox.openstack import SimulatedCloud, SimulatedTransport
from tests.engine.ledger.releases.clouds import load_cloud, tables_of
from tests.simulation.loop import VirtualLoop
from tests.support.stacks import MemoryStore, Stack

SETTLE_TIME = 20
# Longer than the wait before a failed object is made again.
_PATIENCE = 400
# These tell what has been, rather than what exists.
_PAST = ("deleted_servers", "deleted_images", "messages")


def play(story, user, start, seed):
    """Runs `story(cloud, stack)` in virtual time, which begins at `start`."""
    loop = VirtualLoop()

    def now():
        return start + loop.time()

    async def offload(work):
        await asyncio.sleep(0.01)
        return work()

    async def main():
        cloud = SimulatedCloud(now, Random(f"cloud {seed}"))
        host = {"now": now, "random": Random(f"engine {seed}"), "offload": offload}
        host |= {"settle_time": SETTLE_TIME, "signal_url": "https://signals.example.com/kept"}
        return await story(cloud, Stack(SimulatedTransport(cloud, user, lambda: 0.01), "kept", 900, **host))

    return loop.run(main())


def chunks_of(moment):
    return {index: gzip.compress(text.encode(), 1) for index, text in enumerate(moment["chunks"])}


def want(stack, goal):
    """`goal` holds the arguments of `Stack.start`, or without a template those of `Stack.start_delete`."""
    options = goal | {name: frozenset(goal[name]) for name in ("abandon", "replace", "claim") if name in goal}
    if "template" not in options:
        return stack.start_delete(**options)
    approval = type(stack.goal_for("").approval)(options.pop("approval", "DataLoss"))
    return stack.start(approval=approval, **options)


def resume(moment, story, chunks=None):
    """Runs `story(cloud, stack)` on an engine that has opened the ledger, and has no goal yet."""

    async def opened(cloud, stack):
        load_cloud(cloud, moment["cloud"])
        stack.store = MemoryStore(chunks or chunks_of(moment))
        await stack.crash()
        return await story(cloud, stack)

    return play(opened, moment["user"], moment["at"], "resumed")


async def outcome(moment, cloud, stack, goal):
    """Pursues the goal, and says how the cloud then differs from the moment's."""
    want(stack, goal)
    events = len(stack.events)
    for _ in range(_PATIENCE // 5):
        await asyncio.sleep(5)
        report = stack.report()
        if report.plan or (report.complete and not report.progress and not stack.engine.planning):
            break
    await asyncio.sleep(SETTLE_TIME + 10)
    report, reasons = stack.report(), Counter(event.reason for event in stack.events[events:])
    before = {(name, row["id"]) for name, rows in moment["cloud"]["tables"].items() for row in rows}
    with cloud.state() as world:
        tables = {name: table for name, table in tables_of(world).items() if name not in _PAST}
        after = {(name, key): row for name, table in tables.items() for key, row in table.rows.items()}
    # A backup has a copy of its volume's metadata, which marks nothing.
    marked = [
        name for (name, _), row in after.items() if stack.ledger.head.id in str(row) and name != "backups"
    ]
    return {
        "complete": report.complete,
        "awaits approval": bool(report.plan),
        "blockers": sorted(f"{each.path}: {each.reason}" for each in report.blockers),
        "gone": sorted(f"{name} {key}" for name, key in before - set(after) if name not in _PAST),
        "new": dict(Counter(name for name, _ in set(after) - before)),
        "marked": dict(Counter(marked)),
        "created": reasons["Created"],
        "second copies": reasons["DuplicateFound"],
    }


def carry_on(moment, chunks=None, answer=None):
    """The outcomes of the moment's goal, and of a delete after that. `answer(stack)` adds to the goal."""

    async def story(cloud, stack):
        goal = moment["goal"]
        if answer:
            want(stack, goal)
            goal = goal | await answer(stack)
        goals = [goal, {}] if "template" in goal else [goal]
        return [await outcome(moment, cloud, stack, goal) for goal in goals]

    return resume(moment, story, chunks)


def delete_at_once(moment):
    return resume(moment, lambda cloud, stack: outcome(moment, cloud, stack, {}))
