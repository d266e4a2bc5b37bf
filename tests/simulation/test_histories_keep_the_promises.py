"""A fixed range of seeds, played on every run of the tests. `make simulate` plays fresh ones."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from hearth.resources.catalog import all_types
from tests.simulation.__main__ import main
from tests.simulation.journal import Journal
from tests.simulation.loop import VirtualLoop
from tests.simulation.playing import play
from tests.simulation.site import new_cloud
from tests.simulation.specs import Author

QUICK = range(30)
SLOW = [range(QUICK.stop, 100), *(range(first, first + 100) for first in range(100, 1000, 100))]
# An outage during a resumed adoption, and a record that gives way while its create begins.
RARE = [("shared", 828698843770), ("shared", 828698844172)]
# A server leaves its floating IP to a resource that then wants another, or that cannot take it yet.
RARE += [("pair", 301732), ("pair", 302305)]
# A rollback finds the old server without its floating IP, and a subnet is remade in a nested stack.
RARE += [("rollback", 309774), ("pair", 310669)]
# A metering rule that the template has changed is recovered with its label.
RARE += [("recovery", 309715)]
# An old ledger is claimed after a server has been given another port.
RARE += [("recovery", 312712)]
# The port of a load balancer that Octavia refused is on a subnet that is to be replaced.
RARE += [("pair", 313567)]
# A router gives up its gateway, while a floating IP's port moves behind another router.
RARE += [("pair", 315352)]
# A recovered listener is to have a property that its Octavia is too old for.
RARE += [("recovery", 316127)]
# A new template overtakes a port's delete, and another a detach that has yet to be sent.
RARE += [("pair", 315844), ("pair", 315865)]
# A server takes back a volume whose device is given as `vdb`.
RARE += [("rollback", 318397)]
# Both copies of a router's port are on subnets that go.
RARE += [("pair", 319944)]
# A new attachment has taken the volume of an old server that must serve again.
RARE += [("pausing", 303335)]
# A record set's zone is deleted by hand, and that delete fails.
RARE += [("single", 313044)]


def each_range(quick, *slow):
    marked = [pytest.param(seeds, marks=pytest.mark.slow) for seeds in slow]
    return pytest.mark.parametrize("seeds", [quick, *marked], ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}")


@each_range(QUICK, *SLOW)
def test_every_promise_holds(seeds):
    broken = {seed: str(failure) for seed in seeds if (failure := play(seed).broken)}
    assert not broken, "replay one with: make simulate ARGS='--seed N'"


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "seed"), RARE)
def test_every_promise_holds_at_a_rare_moment(kind, seed):
    assert not play(seed, kind).broken


def test_every_type_in_the_catalog_is_drawn():
    loop = VirtualLoop()
    _, known = new_cloud(Journal(0, loop))
    loop.close()
    specs = (Author(Journal(seed, loop).random("specs"), known).first() for seed in range(2000))
    never = all_types().keys() - {name for spec in specs for name in spec.types}
    assert not never, "add them to a kit in tests/simulation/kits"


@each_range(range(4), range(40))
def test_a_seed_replays_exactly_whatever_the_hash_seed(seeds):
    code = f"from tests.simulation.playing import play; print(*(play(s).digest() for s in reversed({seeds})))"
    other = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    elsewhere = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": other},
        capture_output=True,
        text=True,
        check=True,
    )
    here = [play(seed).digest() for seed in seeds]
    assert elsewhere.stdout.split()[::-1] == here
    assert len(set(here)) == len(seeds)


def test_a_run_fails_if_some_fault_never_came_up(capsys):
    assert main(["--seed", "0", "--minutes", "0", "--jobs", "1"]) == 1
    assert "5xx before the call acts" in capsys.readouterr().out.partition("Never came up: ")[2]
