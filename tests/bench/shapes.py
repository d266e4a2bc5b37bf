"""What planning costs for templates of many shapes: `python -m tests.bench.shapes [SHAPE...]`."""

import asyncio
import resource
import subprocess
import sys
import time
from random import Random

from hearth.resources.core.outcomes import Blocked
from hearth.sandbox.openstack import SimulatedCloud, SimulatedTransport
from tests.engine.shapes import SHAPES
from tests.support.stacks import Stack

SIZES = (1_000, 10_000)
ADDRESS_SPACE = 2 * 2**30


async def plan(files):
    stack = Stack(SimulatedTransport(SimulatedCloud(time.time, Random(1)), "demo"))
    started, outcome = time.process_time(), ""
    try:
        await stack.plan(files.pop(""), files=files)
    except Blocked as refusal:
        outcome = f", refused: {str(refusal)[-110:]}"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"{time.process_time() - started:.1f} s, {peak} MiB{outcome}"


def in_a_process(name, size):
    command = [sys.executable, "-m", __spec__.name, "--one", name, str(size)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    return run.stdout.strip() or f"failed with {run.returncode}: {run.stderr[-300:]}"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        print(asyncio.run(plan(SHAPES[sys.argv[2]](int(sys.argv[3])))))
    else:
        for name in sys.argv[1:] or SHAPES:
            print(f"| {name} | {' | '.join(in_a_process(name, size) for size in SIZES)} |", flush=True)
