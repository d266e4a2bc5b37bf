import argparse

from tests.bench import api, capacity, operations, race
from tests.bench.report import publish

BENCHMARKS = {
    "lab": race.measure,
    "far": race.from_afar,
    "api": api.measure,
    "operations": operations.measure,
    "latency": capacity.latency,
    "size": capacity.size,
    "fleet": capacity.fleet,
}

parser = argparse.ArgumentParser(
    "make bench", description="Measures what docs/concepts/performance.md reports."
)
parser.add_argument("--only", action="append", choices=BENCHMARKS, help="may be repeated; all by default")
parser.add_argument("--write", action="store_true", help="put the results in docs/concepts/performance.md")
parser.add_argument("--rounds", type=int, default=3, help="of the workloads on the lab")
parser.add_argument(
    "--workload", action="append", choices=[*race.SCRIPTS, race.GROUP], help="may be repeated"
)
parser.add_argument(
    "--without-heat", action="store_true", help="and without OpenTofu; they take most of the time"
)
parser.add_argument("--stacks", type=int, default=1000, help="in the project whose API is read")
parser.add_argument("--fleet", type=int, default=10_000, help="how many Stacks the fleet has")
options = parser.parse_args()
if options.rounds < 1:
    parser.error("--rounds must be 1 or more")
if options.write and (options.workload or options.without_heat):
    parser.error("--write needs every workload, and Heat")

for name in options.only or BENCHMARKS:
    section = BENCHMARKS[name](options)
    print(section.text, end="\n\n", flush=True)
    if options.write:
        publish(name, section)
