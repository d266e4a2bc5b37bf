"""Plays pairs of templates, sorts the failures into kinds, and shrinks a failure to a small pair."""

import argparse
import sys
from collections import defaultdict

from tests.simulation.pairs.shrinking import outcome, shrink, symptom
from tests.simulation.pairs.trial import Trial
from tests.simulation.playing import play_with


def _drawn(seed):
    trials = []
    journal = play_with(seed, lambda journal: trials.append(Trial(journal)) or trials[0])
    return trials[0].pair, journal.broken


def _sort(seeds):
    kinds = defaultdict(list)
    for seed in seeds:
        if broken := _drawn(seed)[1]:
            kinds[symptom(broken)].append(seed)
    for kind, failed in sorted(kinds.items()):
        print(f"{len(failed):4}  {kind}  (seeds {' '.join(map(str, failed[:4]))})")
    print(f"{len(seeds)} pairs, {sum(map(len, kinds.values()))} failed")
    return bool(kinds)


def _shrink(seed, with_calls):
    pair, broken = _drawn(seed)
    pair = shrink(seed, pair, symptom(broken)) if broken else pair
    journal = outcome(seed, pair)
    if with_calls:
        print(*journal.lines(), sep="\n")
    print(f"Seed {seed}: {journal.broken or 'every promise held'}\n{pair}\n", flush=True)
    return bool(broken)


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.simulation.pairs", description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", help="shrink the failures of these seeds")
    parser.add_argument("--calls", action="store_true", help="show each call of the shrunk pairs")
    parser.add_argument("--first", type=int, default=0, help="without seeds, the first to play")
    parser.add_argument("--count", type=int, default=100, help="without seeds, how many (default: 100)")
    options = parser.parse_args(arguments)
    if options.seeds:
        return int(sum(_shrink(seed, options.calls) for seed in options.seeds) > 0)
    return int(_sort(range(options.first, options.first + options.count)))


if __name__ == "__main__":
    sys.exit(main())
