"""Writes whose outcome is unknown, against a real API server."""

import asyncio
from contextlib import AsyncExitStack, suppress

import aiohttp
import pytest

from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.kube.client.api import SECRETS, Kube
from hearth.kube.client.config import Connection
from hearth.kube.ledgers.secrets import StoredLedger, chunk_name, read_ledger
from hearth.kube.ledgers.store import SecretStore
from hearth.kube.objects.stack import read_stack
from hearth.kube.settings import Settings
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.stacks.worker import Worker
from hearth.sandbox.kubernetes import ApiError
from tests.kube.templates import NETWORK, networks
from tests.support.waiting import eventually, eventually_async


class Severable(Connection):
    """Loses the reply to the write that makes `writes_left` zero, and sends nothing after it."""

    writes_left = -1

    async def authenticate(self, request, send):
        if self.writes_left == 0:
            raise aiohttp.ClientConnectionError("severed")
        writing = request.method != "GET"
        self.writes_left -= writing
        last = writing and self.writes_left == 0
        response = await super().authenticate(request, send)
        if last:
            response.close()
            raise aiohttp.ClientConnectionError("severed")
        return response


@pytest.fixture
async def kube(cluster):
    async with Kube(Severable()) as client:
        yield client


@pytest.fixture
def namespace(namespace, cluster):
    yield namespace
    path = SECRETS.path(namespace, chunk_name("web", 0))
    with suppress(ApiError):
        cluster.request("PATCH", path, {"metadata": {"finalizers": None}})
        cluster.request("DELETE", path)


async def open_store(kube, namespace):
    store = SecretStore(kube, namespace, "web", await read_ledger(kube, namespace, "web") or StoredLedger())
    store.ledger_id = "abc"
    return store


async def test_a_write_whose_reply_was_lost_does_not_fence_its_own_writer(kube, namespace):
    store = await open_store(kube, namespace)
    for data in (b"created", b"replaced"):
        kube.connection.writes_left = 1
        with pytest.raises(StoreUnavailable):
            await store.write(0, data)
        kube.connection.writes_left = -1
        assert (await read_ledger(kube, namespace, "web")).chunks == {0: data}
        await store.write(0, data + b" again")
        assert (await read_ledger(kube, namespace, "web")).chunks == {0: data + b" again"}


async def test_another_writer_fences_but_another_label_does_not(kube, namespace):
    old, rival = await open_store(kube, namespace), await open_store(kube, namespace)
    await old.write(0, b"first")
    with pytest.raises(Fenced):
        await rival.write(0, b"also first")

    path = SECRETS.path(namespace, chunk_name("web", 0))
    await kube.patch(path, {"metadata": {"labels": {"backup": "yes"}}})
    await old.write(0, b"second")
    assert (await kube.get(path))["metadata"]["labels"]["backup"] == "yes"

    await (await open_store(kube, namespace)).write(0, b"new")
    with pytest.raises(Fenced):
        await old.write(0, b"stale")
    assert (await read_ledger(kube, namespace, "web")).chunks == {0: b"new"}


@pytest.mark.slow
async def test_a_crash_after_any_write_of_a_stacks_life_is_made_good(tenant, simulated, operator, kube):
    """Stack number N is run here up to its Nth write. The real operator then takes over."""

    clouds = Runtime(kube, Settings()).clouds

    async def live(stack, writes):
        async with AsyncExitStack() as cleanup:
            connection = Severable()
            connection.writes_left = writes
            runtime = Runtime(await cleanup.enter_async_context(Kube(connection)), Settings(settle_time=0))
            runtime.clouds, ended = clouds, asyncio.Event()
            worker = Worker(runtime, tenant.namespace, stack.name, ended.set)
            cleanup.push_async_callback(worker.stop)

            def severed():
                return connection.writes_left == 0

            async def ready_or_severed():
                return severed() or (await read_stack(kube, tenant.namespace, stack.name)).ready

            await eventually_async(ready_or_severed)
            if severed():
                return "creating"
            await kube.request("DELETE", tenant.path("stacks", stack.name))
            worker.wake()
            await eventually_async(lambda: severed() or ended.is_set())
            return "deleting" if severed() else "gone"

    def new_stack(name):
        tenant.put_secret(name, {"clouds.yaml": simulated.clouds_yaml})
        spec = {
            "cloudCredentialsRef": {"secretName": name, "cloudName": "demo"},
            "outputsSecretName": f"{name}-out",
            "parameters": {"name": name},
        }
        return tenant.stack(name, NETWORK, **spec)

    with operator.frozen():
        stacks, stages = [], []
        while "gone" not in stages:  # a slow machine reports progress more often, so a life takes more writes
            batch = {number: new_stack(f"s{number}") for number in range(len(stacks) + 1, len(stacks) + 14)}
            stacks += batch.values()
            stages += await asyncio.gather(*(live(stack, number) for number, stack in batch.items()))
    assert set(stages) == {"creating", "deleting", "gone"}

    created = [stack for stack, stage in zip(stacks, stages, strict=True) if stage == "creating"]
    outputs = {stack.name: stack.ready()["outputs"]["id"] for stack in created}
    eventually(lambda: networks(simulated) == outputs)
    for stack in created:
        stack.delete()
    eventually(lambda: not tenant.list("stacks") and not tenant.ledgers())
    eventually(lambda: not any(secret["metadata"].get("finalizers") for secret in tenant.list("secrets")))
    assert networks(simulated) == {}
