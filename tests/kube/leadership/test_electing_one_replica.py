import asyncio
import os
import signal
import subprocess
import sys
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from hearth.cloud.http import HttpTransport
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from hearth.cloud.wire import Api, Request
from hearth.engine.ledger.store import Fenced
from hearth.kube.client.api import CONFIG_MAPS, Kube
from hearth.kube.client.config import Connection
from hearth.kube.client.errors import KubeError
from hearth.kube.leadership.election import Election, Term
from hearth.kube.leadership.leases import LEASES, read_leases
from hearth.kube.leadership.lifeline import Lifeline
from hearth.kube.settings import Settings

ON_ANOTHER_HOST = SimpleNamespace(name="", proves_dead=lambda _: False)


@pytest.fixture
async def kube(cluster, namespace):
    connection = Connection()
    connection.namespace = namespace
    async with Kube(connection) as client:
        yield client


@pytest.fixture
def candidate(kube):
    """It has made one attempt, and `begin` makes another."""

    async def make(**settings):
        election = Election(kube, Settings(**{"lease_duration": 600} | settings), ON_ANOTHER_HOST)
        await election.begin()
        return election

    return make


async def test_one_of_many_wins_and_its_release_frees_the_lease(candidate, kube, namespace):
    candidates = await asyncio.gather(*(candidate() for _ in range(5)))
    [winner] = [each for each in candidates if each.leading]
    assert [lease.holder for lease in await read_leases(kube, namespace)] == [winner.identity]

    candidates.remove(winner)
    await candidates[0].release()
    await asyncio.gather(*(each.begin() for each in candidates))
    assert not any(each.leading for each in candidates)

    await winner.release()
    await asyncio.gather(*(each.begin() for each in candidates))
    assert (winner.leading, sum(each.leading for each in candidates)) == (False, 1)


async def test_a_silent_holder_has_stopped_before_a_standby_starts(candidate):
    old, new = await candidate(lease_duration=2), await candidate()
    running = asyncio.create_task(new.run())
    await new.next_term()
    running.cancel()
    assert not old.leading
    await old.begin()
    assert not old.leading


async def test_neither_an_edit_nor_a_delete_of_the_lease_deposes_its_holder(candidate, kube, namespace):
    holder, standby = await candidate(), await candidate()
    term, path = holder.term, LEASES.path(namespace, "hearth")
    labelled = await kube.patch(path, {"metadata": {"labels": {"backup": "yes"}}})
    await holder.begin()
    assert (await kube.get(path))["metadata"]["labels"]["backup"] == "yes"
    await kube.delete(path, labelled["uid"])
    await standby.begin()
    await holder.begin()
    assert (holder.term, term.holds, standby.leading) == (term, True, False)
    assert [lease.holder for lease in await read_leases(kube, namespace)] == [holder.identity]


async def test_a_holder_that_finds_another_name_in_the_lease_stops(candidate, kube, namespace):
    holder = await candidate()
    await kube.patch(LEASES.path(namespace, "hearth"), {"spec": {"holderIdentity": "someone"}})
    await holder.begin()
    assert holder.term.ended.is_set() and not holder.leading


async def test_shards_and_lease_names_coexist_and_a_clash_is_told(candidate, kube, namespace, caplog):
    made = [await candidate(), await candidate(shard="a"), await candidate(lease_name="x", namespaces=["x"])]
    assert all(each.leading for each in made)
    names = {lease.name.partition("/")[2] for lease in await read_leases(kube, namespace)}
    assert (names, "--lease-name" in caplog.text) == ({"hearth", "hearth-a", "x"}, False)
    assert not (await candidate(namespaces=["other"])).leading
    assert "--lease-name" in caplog.text


async def test_a_lease_that_cannot_be_made_ends_the_start(candidate, kube):
    kube.connection.namespace = "absent"
    with pytest.raises(KubeError, match="Cannot take Lease absent/hearth"):
        await candidate()


async def test_past_its_deadline_a_term_reads_but_changes_nothing(kube, namespace, simulated):
    term = Term(deadline=0)
    term.extend(float("inf"))
    fenced = kube.permitted_by(term.permit)
    with pytest.raises(KubeError, match="no longer holds the Lease"):
        await fenced.create(CONFIG_MAPS.path(namespace), {"metadata": {"name": "late"}})
    assert await fenced.get(CONFIG_MAPS.path(namespace, "late")) is None

    before = simulated.inventory()
    credentials = Credentials.parse(simulated.clouds_yaml.encode(), simulated.cloud_name)
    async with AsyncExitStack() as cleanup:
        transport = HttpTransport(credentials, Guard(), permit=term.permit)
        cleanup.push_async_callback(transport.close)
        assert (await transport.send(Request(Api.NETWORK, "GET", "/networks"))).status == 200
        with pytest.raises(Fenced):
            await transport.send(Request(Api.NETWORK, "POST", "/networks", body={"network": {}}))
    assert simulated.inventory() == before


def test_only_a_free_lock_in_the_same_file_proves_death(tmp_path, monkeypatch):
    def lifeline(folder):
        folder.mkdir(exist_ok=True)
        monkeypatch.setattr("tempfile.tempdir", str(folder))
        return Lifeline()

    here, elsewhere = lifeline(tmp_path), lifeline(tmp_path / "elsewhere")
    script = f"from {Lifeline.__module__} import Lifeline; print(Lifeline().name, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as other:
        try:
            name = other.stdout.readline().strip()
            other.send_signal(signal.SIGSTOP)
            assert not here.proves_dead(name)
        finally:
            other.kill()
    assert here.proves_dead(name)
    assert not elsewhere.proves_dead(name)
    assert not any(map(here.proves_dead, ["", here.name, name.partition(":")[0] + ":x", name + "9" * 30]))
    (tmp_path / f"hearth-{os.getuid()}.lock").unlink()
    assert not lifeline(tmp_path).proves_dead(name)
