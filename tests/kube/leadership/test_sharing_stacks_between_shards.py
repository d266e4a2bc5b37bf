import json

import pytest

from tests.kube.replicas import metric
from tests.kube.templates import ECHO, NETWORK, foreign_port, networks
from tests.support.commands import Hearth
from tests.support.waiting import eventually


@pytest.mark.slow
def test_each_stack_and_each_orphan_has_one_shard(team, simulated, operator, replicas, monkeypatch):
    monkeypatch.setattr("hearth.cli.commands.why.PATIENCE", 0)
    [a] = replicas("a", flags=["--log-format=json"])
    ids = {"name": "word", "stackOutputRef": {"name": "base", "output": "id"}}
    top = team.sharded("top", ECHO, "", parametersFrom=[ids])
    top.waiting("DependencyNotReady")
    base = team.sharded("base", NETWORK, "a", label="sharding.fluxcd.io/key")
    lost = team.sharded("lost", NETWORK, "typo", parameters={"name": "lost"})
    network = base.ready()["outputs"]["id"]
    assert top.ready()["outputs"] == {"word": network}
    assert (metric(a, "hearth_stacks"), lost.status) == (1, {"observedGeneration": -1})
    told = Hearth(team.namespace)("why", "lost").out
    assert "No operator is running for shard typo" in told and "hearth run --shard typo" in told

    base.delete().waiting("HasDependants")
    port = foreign_port(simulated, network)
    top.delete().gone()
    base.stalled("InUse")
    # Its recorded delete goes on in its own shard, and an orphan at rest is reported there.
    team.force_delete("stacks", "base")
    team.move(lost, "a")
    lost.ready()
    with a.frozen():
        team.force_delete("stacks", "lost")
    eventually(lambda: metric(a, "hearth_orphaned_ledgers") == 2 and "has no Stack" in a.log)
    simulated.delete("network", f"/ports/{port}")
    eventually(lambda: list(networks(simulated)) == ["lost"], timeout=90)
    call = next(entry for entry in map(json.loads, a.log.splitlines()) if "POST" in entry["message"])
    assert (call["stack"], call["path"], call["request_id"][:4]) == (f"{team.namespace}/base", "net", "req-")
    assert f"{team.namespace}/base" not in operator.log
    assert f"{team.namespace}/lost" not in operator.log
