from tests.simulation.dependants_history import Member
from tests.simulation.playing import play


def test_a_base_that_does_not_wait_for_its_dependants_is_caught(monkeypatch):
    monkeypatch.setattr(Member, "await_dependants", None)
    failures = (play(seed, "dependants").broken for seed in range(20))
    assert next(filter(None, failures)).promise == "what a dependant uses stays"
