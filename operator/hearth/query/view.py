"""A Stack together with its ledger, as a front end reads them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hearth.cloud.wire import Json
from hearth.engine.ledger import codec
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.record import Head, Record
from hearth.engine.runtime.redaction import Redactor
from hearth.kube import processor
from hearth.kube.client.errors import KubeError, KubeRefusal
from hearth.kube.ledgers.copies import HOLDER_TYPE, find_original
from hearth.kube.ledgers.secrets import Notes, StoredLedger, read_ledger
from hearth.kube.objects.stack import Stack
from hearth.kube.status.summaries import shorten
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.quoting import shell
from hearth.resources.catalog import find_type
from hearth.resources.core.outcomes import Reason
from hearth.template.data.errors import suggestion
from hearth.template.data.values import MASK

NO_SECRET = "its Secret does not exist"
OF_THE_LEDGER = (Reason.LEDGER_UNREADABLE, Reason.OWNERSHIP_UNCONFIRMED)
"""Without a path, a blocker with one of these reasons means that the Stack cannot use its ledger."""


class Shown(NamedTuple):
    """What names a record to people, with secrets masked."""

    path: str
    type: str
    id: str

    def __str__(self) -> str:
        return f"{self.path} ({self.type} {self.id})"


@dataclass
class View:
    """`stack` is None where only a ledger is left. `fault` is why a ledger could not be read."""

    cluster: ClusterAccess
    name: str
    stack: Stack | None
    head: Head | None = None
    records: Sequence[Record] = ()
    ledger_id: str = ""
    fault: str = ""
    redact: Redactor = field(default_factory=Redactor)
    junctions: Sequence[Record] = ()
    chunks: Mapping[int, bytes] = field(default_factory=dict)

    @property
    def namespace(self) -> str:
        return self.cluster.namespace

    @property
    def status(self) -> Json:
        return self.stack.status if self.stack else {}

    @property
    def blockers(self) -> Sequence[Json]:
        return list(self.status.get("blockers", ()))

    @property
    def owned(self) -> bool:
        return bool(self.stack and self.head and Notes.of(self.head).stack_uid == self.stack.metadata.uid)

    @property
    def deleting(self) -> bool:
        return bool((self.stack and self.stack.deleting) or (self.head and self.head.deleting))

    @property
    def size(self) -> int:
        """Resources as status counts them: without a server's own ports, for one."""
        return len({record.path for record in self.records if record.is_declared})

    def hearth(self, command: str, *words: str) -> str:
        """A command about this Stack, to suggest."""
        return self.cluster.hearth(command, self.name, *words)

    def shown_id(self, record: Record) -> str:
        if record.physical_id and getattr(find_type(record.type), "secret_reference", False):
            return MASK
        return self.redact(record.physical_id)

    def shown(self, record: Record) -> Shown:
        return Shown(self.redact.path(record.path), self.redact.type_name(record.type), self.shown_id(record))

    def record_of(self, entry: Json) -> Record | None:
        """The one that a blocker or an entry of drift in status is about."""
        here = (r for r in self.records if shorten(self.redact.path(r.path)) == entry.get("path"))
        return next((r for r in here if entry.get("id") in (r.handle, r.id, self.shown_id(r))), None)

    def target(self, record: Record) -> str:
        """`PATH@ID`. A secret path is left out, and the record's own id stands in for a secret one."""
        if self.redact.path(record.path) != record.path:
            return f"@{record.id}"
        entry = f"{record.path}@{record.handle}"
        # A keypair's name can have an @, as a path can.
        rivals = (r for r in self.records if r.path != record.path and f"{r.path}@{r.handle}" == entry)
        plain = self.shown_id(record) == record.physical_id and not any(rivals)
        return entry if plain else f"{record.path}@{record.id}"

    def argument(self, record: Record) -> str:
        """A word that names this record alone to a command, and cannot be taken for an option."""
        for word in (self.redact.path(record.path), self.target(record)):
            if word.isprintable() and not word.startswith("-") and self.named_by(word) == [record]:
                return word
        return f"@{record.id}"

    def named_by(self, given: str) -> list[Record]:
        """By `PATH`, or else by `PATH@ID` or by `@` and the record's own id."""
        return [r for r in self.records if r.path == given] or [r for r in self.records if given in r.entries]

    def copies(self, given: str) -> list[Record]:
        """The records at one path that `given` names, the newest first."""
        self.require_ledger()
        found = self.named_by(given)
        if not found:
            paths = sorted({self.redact.path(record.path) for record in self.records})
            deeper = [path for path in paths if path.endswith(f"/{given}")]
            hint = f" Did you mean {deeper[0]}?" if deeper else suggestion(given, paths)
            raise UserError(f"Stack {self.name} has no resource {given}.{hint}")
        if len({record.path for record in found}) > 1:
            choices = " or ".join(shell(self.argument(record)) for record in found)
            raise UserError(f"{given} names several resources. Give {choices}.")
        return sorted(found, key=lambda record: -record.serial)

    def with_members(self, chosen: Sequence[Record]) -> list[Record]:
        """Those records, their parts, and all that is inside them."""
        ids = {record.id for record in chosen}
        folders = tuple(f"{record.path}/" for record in chosen if record.container)
        return [r for r in self.records if r.id in ids or r.owner in ids or r.path.startswith(folders)]

    def require_ledger(self) -> None:
        if self.fault:
            raise unreadable(self.name, self.fault)

    def require_own(self) -> Stack:
        """The Stack, if the operator would heed an annotation on it."""
        self.require_ledger()
        if self.stack is None or (self.head and not self.owned):
            raise UserError(f"Ledger {self.ledger_id} is unclaimed. See: {self.hearth('why')}")
        return self.stack


def unreadable(name: str, fault: str) -> UserError:
    hint = ". If the operator's limit is higher, give that with --limit." * ("--max-ledger-bytes" in fault)
    return UserError(f"The ledger of Stack {name} cannot be read: {fault}{hint}")


async def read_view(cluster: ClusterAccess, name: str, patience: float = 0) -> View:
    if view := await find_view(cluster, name, patience):
        return view
    raise await cluster.no_such_stack(name)


async def find_view(cluster: ClusterAccess, name: str, patience: float = 0) -> View | None:
    """None without a Stack or a ledger. The operator gets `patience` seconds to catch up with the Stack."""
    return await view_of(cluster, name, await cluster.until_seen(name, patience))


async def view_of(cluster: ClusterAccess, name: str, stack: Stack | None) -> View | None:
    view = View(cluster, name, stack, ledger_id=stack.ledger_id if stack else "")
    try:
        stored = await read_ledger(cluster.kube, cluster.namespace, name, cluster.limits)
    except KubeRefusal as refusal:
        # Someone who may read Stacks but not Secrets still gets what status says.
        stored, view.fault = None, str(refusal)
    if stored is None:
        lost = any(blocker["reason"] == Reason.LEDGER_UNREADABLE for blocker in view.blockers)
        view.fault = view.fault or (NO_SECRET if lost else "")
        return view if stack else None
    return await processor.read(with_ledger, view, stored)


def with_ledger(view: View, stored: StoredLedger) -> View:
    view.ledger_id = stored.id or view.ledger_id
    try:
        contents = codec.decode(stored.chunks, view.cluster.limits)
        Notes.of(contents.head)
    except LedgerUnreadable as error:
        view.fault = str(error)
        return view
    view.head, view.ledger_id, view.chunks = contents.head, contents.head.id, stored.chunks
    view.records = sorted((r for chunk in contents.chunks for r in chunk), key=lambda record: record.serial)
    view.junctions = [junction for junction, _ in contents.junctions]
    for record in view.records:
        view.redact.learn_record(record)
    return view


async def views_of(
    cluster: ClusterAccess, name: str, interval: float, until: Callable[[View], bool] = lambda view: False
) -> AsyncIterator[View | None]:
    """The Stack again and again, and None once it is gone. An API server that is away is waited for."""
    failing = False
    while True:
        try:
            view = await find_view(cluster, name)
        except KubeError as error:
            if not failing:
                cluster.warn(str(error))
            failing = True
        else:
            failing = False
            yield view
            if view is None or until(view):
                return
        await asyncio.sleep(interval)


async def original_of(view: View) -> str:
    """`NAMESPACE/NAME` of another Stack that works with this ledger, or empty.

    Someone who may not look into other namespaces still learns it from status.
    """
    if view.owned or not view.ledger_id or (view.head is None and not view.fault):
        return ""
    kube, limits = view.cluster.kube, view.cluster.limits
    original = await find_original(kube, view.namespace, view.name, view.ledger_id, view.head, limits=limits)
    if original:
        return str(original)
    holders = (holder for each in view.blockers if not each.get("path") for holder in each.get("heldBy", ()))
    return next((str(holder["name"]) for holder in holders if holder["type"] == HOLDER_TYPE), "")
