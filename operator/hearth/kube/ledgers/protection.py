"""Keeps a credentials Secret alive while any ledger names it.

There is one finalizer however many ledgers there are. A ledger names the Secret first and then makes sure of
the finalizer; the finalizer goes only when a fresh list finds no such ledger. The Secrets of a ledger's
history are freed here too, if someone deletes them after the ledger was removed by hand.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Collection
from typing import Any
from weakref import WeakValueDictionary

from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import SECRETS, Kube
from hearth.kube.client.errors import KubeError
from hearth.kube.client.finalizers import add_finalizer, remove_finalizer
from hearth.kube.ledgers.secrets import annexed_to, chunk_name, secret_label
from hearth.kube.objects.references import data_view

_RETRY_DELAY = 10.0
_log = logging.getLogger(__name__)
_Key = tuple[str, str]


def is_protected(metadata: Json) -> bool:
    return names.CREDENTIALS_FINALIZER in (metadata.get("finalizers") or ())


def is_stranded(metadata: Json) -> bool:
    """Whether it is of a ledger's history, and someone has asked to delete it."""
    return bool(metadata.get("deletionTimestamp") and annexed_to(metadata))


def credentials_view(secret: Json) -> Any:
    return data_view(secret), is_protected(secret["metadata"])


class Protection:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._turns: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()
        self._protected: set[_Key] = set()
        self._doubtful: set[_Key] = set()
        self._stranded: dict[_Key, Json] = {}
        self._doubts = asyncio.Event()
        self._labels_of_heads: dict[_Key, list[_Key]] = {}
        self._heads_with = Counter[_Key]()
        """By namespace and label, as the watch has shown. It spares a list for each Secret that is in use."""

    async def protect(self, namespace: str, name: str) -> bool:
        """Call once a ledger names the Secret. False if it is too late."""
        path = SECRETS.path(namespace, name)
        async with self._turn(namespace, name):
            if found := await self._kube.metadata(path):
                return await add_finalizer(self._kube, path, found, names.CREDENTIALS_FINALIZER)
        return False

    async def release(self, namespace: str, name: str) -> None:
        """Free the Secret, unless a ledger still names it."""
        path = SECRETS.path(namespace, name)
        async with self._turn(namespace, name):
            if await self._is_named(namespace, name):
                return
            if found := await self._kube.metadata(path):
                await remove_finalizer(self._kube, path, found, names.CREDENTIALS_FINALIZER)
        # Another replica's ledger may have named it meanwhile, and found the finalizer still there.
        if await self._is_named(namespace, name):
            await self.protect(namespace, name)

    def notice(self, metadata: Json, *, gone: bool) -> None:
        """Of any Secret. Finds the finalizers that a crash, or a ledger removed by hand, left behind."""
        key = metadata["namespace"], metadata["name"]
        self._note_head(key, {} if gone else metadata.get("labels") or {})
        if gone or not is_protected(metadata):
            self._protected.discard(key)
        elif key not in self._protected or metadata.get("deletionTimestamp"):
            self._protected.add(key)
            self._doubt([key])
        if gone:
            self._stranded.pop(key, None)
        elif is_stranded(metadata):
            self._stranded[key] = metadata
            self._doubt([key])
        if gone and (labels := metadata.get("labels") or {}).get(names.CHUNK) == "0":
            self._doubt(
                [held for held in self._protected if held[0] == key[0] and secret_label(held[1]) in labels]
            )
            stack = (metadata.get("annotations") or {}).get(names.STACK_NAME)
            self._doubt(
                [held for held, it in self._stranded.items() if held[0] == key[0] and annexed_to(it) == stack]
            )

    def _note_head(self, key: _Key, labels: Json) -> None:
        for before in self._labels_of_heads.pop(key, ()):
            self._heads_with[before] -= 1
            if not self._heads_with[before]:
                del self._heads_with[before]
        if labels.get(names.CHUNK) == "0":
            self._labels_of_heads[key] = [
                (key[0], each) for each in labels if each.startswith(names.NAMES_A_SECRET)
            ]
            self._heads_with.update(self._labels_of_heads[key])

    def resync(self) -> None:
        self._doubt([*self._protected, *self._stranded])

    async def run(self) -> None:
        while await self._doubts.wait():
            self._doubts.clear()
            doubtful, self._doubtful = self._doubtful, set()
            for key in doubtful:
                try:
                    if key in self._stranded:
                        await self._release_history(key)
                    elif not self._heads_with[key[0], secret_label(key[1])]:
                        await self.release(*key)
                except KubeError as error:
                    _log.warning("Cannot review the finalizer of Secret %s/%s: %s", *key, error)
                    asyncio.get_running_loop().call_later(_RETRY_DELAY, self._doubt, [key])

    async def _release_history(self, key: _Key) -> None:
        metadata = self._stranded[key]
        head = await self._kube.metadata(SECRETS.path(key[0], chunk_name(annexed_to(metadata), 0)))
        ledgers = [(each.get("labels") or {}).get(names.LEDGER_ID) for each in (head or {}, metadata)]
        if head is None or ledgers[0] not in (None, ledgers[1]):
            await remove_finalizer(self._kube, SECRETS.path(*key), metadata, names.LEDGER_FINALIZER)

    def _doubt(self, keys: Collection[_Key]) -> None:
        self._doubtful.update(keys)
        self._doubts.set()

    def _turn(self, namespace: str, name: str) -> asyncio.Lock:
        return self._turns.setdefault((namespace, name), asyncio.Lock())

    async def _is_named(self, namespace: str, name: str) -> bool:
        ledgers = self._kube.each(SECRETS.path(namespace), secret_label(name), metadata_only=True, limit="1")
        return await anext(ledgers, None) is not None
