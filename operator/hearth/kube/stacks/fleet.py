"""All the workers. Routes what the watches see to those that it concerns."""

import asyncio

from hearth.cloud.wire import Json
from hearth.kube.client.api import SECRETS, STACKS, ObjectKind
from hearth.kube.ledgers.secrets import chunk_of
from hearth.kube.stacks.anchor import anchored_stack
from hearth.kube.stacks.directory import Directory
from hearth.kube.stacks.runtime import Runtime
from hearth.kube.stacks.snapshots import Snapshots
from hearth.kube.stacks.worker import Worker


class Fleet:
    def __init__(self, runtime: Runtime, directory: Directory) -> None:
        self.runtime, self._directory = runtime, directory
        self.workers: dict[tuple[str, str], Worker] = {}
        self.snapshots = Snapshots(runtime.references, runtime.settings, directory)
        self._stopping = False

    def notice(self, kind: ObjectKind, metadata: Json, gone: bool) -> None:
        if self._stopping:
            return
        namespace, name = metadata["namespace"], metadata["name"]
        self.runtime.references.changed(kind.path(namespace, name))
        if kind is STACKS:
            self.snapshots.notice_stack(namespace, name)
        if kind is STACKS and self._concerns_us(namespace, name):
            self._worker(namespace, name).notice_stack(metadata, gone)
        elif kind is SECRETS:
            self.runtime.protection.notice(metadata, gone=gone)
            self.runtime.trusts.notice(metadata, gone=gone)
            if not gone and (stack := anchored_stack(metadata)) and self._concerns_us(namespace, stack, ""):
                self._worker(namespace, stack)  # Its first pass removes an anchor whose Stack is gone.
            chunk = chunk_of(metadata)
            if chunk and self._concerns_us(namespace, chunk[0], None if gone else ""):
                version = "" if gone else metadata["resourceVersion"]
                self._worker(namespace, chunk[0]).notice_chunk(chunk[1], version)

    def resync(self) -> None:
        self.runtime.protection.resync()
        for worker in self.workers.values():
            worker.resync()

    async def stop(self) -> None:
        self._stopping = True
        await asyncio.gather(*(worker.stop() for worker in self.workers.values()), return_exceptions=True)

    def drop(self) -> None:
        """Stops every worker at once, which is as safe as a crash."""
        self._stopping = True
        for worker in self.workers.values():
            worker.drop()

    def _concerns_us(self, namespace: str, name: str, if_unknown: str | None = None) -> bool:
        """`if_unknown` is the shard for a name that has neither a Stack nor a ledger's head."""
        shard = self._directory.shard_of((namespace, name))
        ours = (if_unknown if shard is None else shard) == self.runtime.settings.shard
        return ours or (namespace, name) in self.workers

    def _worker(self, namespace: str, name: str) -> Worker:
        key = namespace, name
        if key not in self.workers:
            self.workers[key] = Worker(self.runtime, namespace, name, lambda: self.workers.__delitem__(key))
        return self.workers[key]
