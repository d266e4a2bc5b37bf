"""The simulation can fail: with one of the engine's safeguards taken away, it finds the harm that follows."""

import pytest

from hearth.engine.ledger.chunks import Chunks
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.plan.approval import Approvals
from hearth.engine.runtime.context import RecordContext
from hearth.engine.runtime.waits import Waits
from hearth.engine.steps import read_back, strays
from hearth.engine.steps.ownership import Ownership
from hearth.resources.neutron.net import Net
from hearth.resources.neutron.security_group import SecurityGroup
from tests.simulation.__main__ import main
from tests.simulation.playing import play
from tests.simulation.warden import PROMISE as UNTOUCHED

LEAK = ("nothing leaks", "nothing is made twice")


def caught(*promises, kind="single"):
    """The first seed in which one of these promises breaks."""
    for seed in range(3000):
        if (broken := play(seed, kind).broken) and broken.promise in promises:
            return seed
    raise AssertionError(f"no history broke {promises}")


async def nothing(*_):
    return []


def test_a_create_before_its_intent_is_durable_is_caught(monkeypatch, capsys):
    async def put_only(ctx):
        ctx.ledger.put(ctx.record)

    monkeypatch.setattr(RecordContext, "save", put_only)
    seed = caught(*LEAK)

    assert main(["--kind", "single", "--seed", str(seed)]) == 1
    assert str(play(seed, "single").broken) in capsys.readouterr().out.splitlines()[-1]


@pytest.mark.slow
def test_a_create_repeated_without_looking_for_the_marker_is_caught(monkeypatch):
    monkeypatch.setattr(strays, "of", nothing)
    caught(*LEAK)


@pytest.mark.slow
def test_a_leader_that_does_not_fence_the_old_one_out_is_caught(monkeypatch):
    start = Chunks.__init__

    def start_as_if_alone(chunks, *arguments):
        start(chunks, *arguments)
        chunks._exclusive = True

    monkeypatch.setattr(Chunks, "__init__", start_as_if_alone)
    monkeypatch.setattr(Ledger, "fence", nothing)
    caught("a deposed leader is fenced out", *LEAK)


@pytest.mark.slow
def test_a_delete_that_takes_foreign_objects_along_is_caught(monkeypatch):
    monkeypatch.setattr(Net, "dependants", nothing)
    monkeypatch.setattr(SecurityGroup, "dependants", nothing)
    caught("nothing foreign is touched")


@pytest.mark.slow
def test_a_call_that_passes_no_ownership_gate_is_caught(monkeypatch):
    monkeypatch.setattr(Ownership, "require", nothing)
    seed = caught(UNTOUCHED, kind="shared")

    monkeypatch.undo()
    assert not play(seed, "shared").broken


@pytest.mark.slow
def test_comparing_with_the_template_and_not_with_what_the_cloud_made_of_it_is_caught(monkeypatch):
    monkeypatch.setattr(read_back, "accept", lambda *_: None)
    seed = caught("no drift right after")

    monkeypatch.undo()
    assert not play(seed, "single").broken


@pytest.mark.slow
def test_a_failure_that_is_not_reported_is_caught(monkeypatch):
    monkeypatch.setattr(Waits, "failed", lambda *_: None)
    caught("a Stack that cannot move says why")


@pytest.mark.slow
def test_an_update_that_skips_approval_is_caught(monkeypatch):
    monkeypatch.setattr(Approvals, "_approved", lambda *_: True)
    caught("destruction waits for approval")


@pytest.mark.slow
def test_a_plan_that_hides_removals_is_caught(monkeypatch):
    monkeypatch.setattr("hearth.engine.plan.changes.Describer.removal", lambda *_, **__: None)
    caught("the plan shows all destruction")
