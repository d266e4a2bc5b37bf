"""A pass reads several objects in turn. Here something changes between two of its reads."""

import asyncio
from contextlib import asynccontextmanager

from hearth.kube.client.api import Kube
from hearth.kube.client.config import Connection
from hearth.kube.ledgers.secrets import chunk_name
from hearth.kube.settings import Settings
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.stacks.worker import Worker
from tests.cli.test_a_copied_ledger_harms_no_original import second_namespace
from tests.kube.stacks.test_surviving_accidents import restore
from tests.kube.templates import NETWORK, networks
from tests.support.operator import StackHandle


class Overtaken(Connection):
    """Runs each of `changes` once, just before the first read of its path."""

    def __init__(self, changes):
        super().__init__()
        self.changes = changes

    async def authenticate(self, request, send):
        if change := self.changes.pop(request.url.path, None):
            change()
        return await super().authenticate(request, send)


@asynccontextmanager
async def worked_on(stack, changes=None):
    """No watch runs, so the worker learns only what it reads."""
    async with Kube(Overtaken(changes or {})) as kube:
        worker = Worker(Runtime(kube, Settings(shard="a")), stack.tenant.namespace, stack.name, lambda: None)
        try:
            yield
        finally:
            await worker.stop()


async def test_an_input_is_not_used_under_a_spec_that_was_replaced_before_it_came(team, simulated):
    reference = {"name": "name", "configMapKeyRef": {"name": "names", "key": "name"}}
    stack = team.sharded("web", NETWORK, "a", parametersFrom=[reference])

    def ask_for_approval_and_then_change_the_input():
        stack.edit(approval="Always")
        team.put_config_map("names", {"name": "new"})

    changes = {team.path("configmaps", "names"): ask_for_approval_and_then_change_the_input}
    async with worked_on(stack, changes):
        await asyncio.to_thread(stack.waiting, "ApprovalRequired")
    assert networks(simulated) == {}


async def test_a_copy_can_be_claimed_if_its_original_goes_as_it_is_found(team):
    original, elsewhere = team.sharded("web", NETWORK, "a"), second_namespace(team)
    async with worked_on(original):
        ledger_id = (await asyncio.to_thread(original.ready))["ledgerId"]
    restore([*team.ledgers(), original.get()], elsewhere)
    copy = StackHandle(elsewhere, "web")

    changes = {team.path("secrets", chunk_name("web", 0)): lambda: team.force_delete("stacks", "web")}
    async with worked_on(copy, changes):
        await asyncio.to_thread(copy.until, lambda status: f"claim={ledger_id}" in str(status))
    elsewhere.clear()
