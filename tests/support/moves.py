"""Several Stacks of one namespace in a scene, each of which can read the others' ledgers."""

import asyncio
from contextlib import contextmanager, suppress
from random import Random
from unittest.mock import patch

from hearth.cloud.markers import marker_of
from hearth.engine.ledger import codec
from hearth.engine.model.partners import Partner, Partners
from hearth.engine.model.report import Moved
from tests.simulation.guests import SIGNAL_URL
from tests.simulation.site import rows
from tests.support.stacks import Stack


def moves(*pairs):
    return tuple(Moved(*pair) for pair in pairs)


def give(source, to_stack, target=None):
    return Moved(source, target or source, to_stack=to_stack)


def take(source, from_stack, target=None):
    return Moved(source, target or source, from_stack=from_stack)


class PartnersInMemory(Partners):
    """`stored` gives each Stack's chunks, by name."""

    namespace = "team"

    def __init__(self, own_name, stored):
        self.own_name, self._stored = own_name, stored

    async def read(self, name):
        await asyncio.sleep(0.01)
        if not (chunks := self._stored().get(name)):
            return None
        contents = codec.decode(chunks)
        await asyncio.sleep(0.01)
        records = [record for chunk in contents.chunks for record in chunk]
        return Partner(contents.head, [*records, *(each for each, _ in contents.junctions)])

    async def names(self):
        return sorted(self._stored())

    async def changed(self):
        await asyncio.sleep(1)


class Namespace:
    def __init__(self, model):
        self._model, self.stacks = model, {}

    def new(self, name, transport=None):
        host, partners = self._model.host, PartnersInMemory(name, self._stored)
        self.stacks[name] = Stack(
            transport or self._model.transport,
            name,
            timeout=900,
            now=host.now,
            offload=host.offload,
            random=Random(f"{name}{len(self.stacks)}"),
            signal_url=f"{SIGNAL_URL}/{name}",
            partners=partners,
        )
        return self.stacks[name]

    def _stored(self):
        return {name: stack.store.chunks for name, stack in self.stacks.items()}


def markers(cloud):
    """By the id of each object that has one."""
    return {key[1]: marker for key, row in rows(cloud).items() if (marker := marker_of(row))}


@contextmanager
def small_chunks():
    with patch("hearth.engine.ledger.chunks._RECORDS_PER_CHUNK", 2):
        yield


def at_write(number, stacks):
    """Awaiting the result ends just after this write to a ledger or the cloud. False if there are fewer."""
    reached, count = asyncio.Event(), iter(range(10**6))

    def stalling(work, counts):
        async def run(*arguments):
            outcome = await work(*arguments)
            if counts(*arguments) and next(count) == number:
                reached.set()
                await asyncio.sleep(0.005)
            return outcome

        return run

    for stack in stacks:
        stack.store.write = stalling(stack.store.write, lambda *_: True)
    transport = stacks[0].transport
    transport.send = stalling(
        type(transport).send.__get__(transport), lambda request: request.method != "GET"
    )

    async def wait():
        with suppress(TimeoutError):
            async with asyncio.timeout(30):
                await reached.wait()
        return reached.is_set()

    return wait
