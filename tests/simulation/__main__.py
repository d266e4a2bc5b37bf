"""`make simulate`: plays fresh histories for a while, or replays one."""

import argparse
import gc
import os
import secrets
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from hearth.resources.catalog import all_types
from tests.simulation.kinds import kind_of, kinds
from tests.simulation.playing import play

_MOST_FAILURES = 10


def _play_until(deadline, kind, seeds):
    histories, counts, failures = 0, Counter(), []
    # At the usual threshold, an eighth of the time goes to the collector.
    gc.freeze()
    gc.set_threshold(100_000)
    for seed in seeds:
        if time.time() >= deadline or len(failures) >= _MOST_FAILURES:
            break
        name = kind or kind_of(seed).name
        counts[f"{name} histories"] += 1
        try:
            journal = play(seed, name)
            counts.update(journal.counts)
            failure = journal.broken
        except Exception as error:
            failure = f"the simulation itself failed: {error!r}"
        histories += 1
        if failure:
            failures.append(seed)
            replay = f"make simulate ARGS='--kind {name} --seed {seed}'"
            print(f"Seed {seed}: {failure}\n  Replay it: {replay}", flush=True)
    return histories, counts, failures


def _expected(only):
    """What a long run must have met at least once. A fault that never strikes tests nothing."""
    played = [kinds()[only]] if only else kinds().values()
    events = [event for kind in played for event in (f"{kind.name} histories", *kind.events)]
    return list(dict.fromkeys([*events, *(() if only else all_types())]))


def _explore(first, minutes, jobs, most, kind):
    print(f"Playing histories from seed {first} for {minutes:g} minutes, {jobs} at a time.", flush=True)
    work = partial(_play_until, time.time() + minutes * 60, kind)
    shares = [range(first + job, first + most, jobs) for job in range(jobs)]
    if jobs == 1:
        results = [work(*shares)]
    else:
        with ProcessPoolExecutor(jobs) as pool:
            results = list(pool.map(work, shares))
    histories, counts, failures = zip(*results, strict=True)
    counts, failures = sum(counts, Counter()), sorted(seed for some in failures for seed in some)
    expected = _expected(kind)
    for name in expected:
        print(f"{counts[name]:9}  {name}")
    if never := [name for name in expected if not counts[name]]:
        print(f"Never came up: {', '.join(never)}")
    print(f"{sum(histories)} histories, {len(failures)} failed", *failures)
    return 1 if failures or never else 0


def _replay(seed, kind):
    journal = play(seed, kind)
    print(*journal.lines(), sep="\n")
    print(f"Seed {seed}, digest {journal.digest()}: {journal.broken or 'every promise held'}")
    return 1 if journal.broken else 0


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seed", type=int, help="replay this history; in a longer run, the first to play")
    parser.add_argument("--minutes", type=float, help="how long to play (default: 30)")
    parser.add_argument("--histories", type=int, help="stop sooner, after this many")
    parser.add_argument("--kind", choices=list(kinds()), help="play only this kind (default: a mix of all)")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes (default: one a core)")
    options = parser.parse_args(arguments)
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.seed is not None and options.minutes is None and options.histories is None:
        return _replay(options.seed, options.kind)
    first = secrets.randbelow(10**12) if options.seed is None else options.seed
    minutes = 30 if options.minutes is None else options.minutes
    return _explore(first, minutes, options.jobs, options.histories or 10**9, options.kind)


if __name__ == "__main__":
    sys.exit(main())
