"""A Stack together with its ledger, as the commands read them. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hearth.cloud.wire import Json
from hearth.engine.ledger import codec
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.record import Head, Record
from hearth.engine.runtime.redaction import Redactor
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.ledgers.secrets import Notes, read_ledger
from hearth.kube.objects.stack import Stack, read_stack
from hearth.kube.status.summaries import shorten
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.quoting import shell
from hearth.resources.catalog import find_type
from hearth.template.data.errors import suggestion
from hearth.template.data.values import MASK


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

    namespace: str
    name: str
    stack: Stack | None
    head: Head | None = None
    records: Sequence[Record] = ()
    ledger_id: str = ""
    fault: str = ""
    redact: Redactor = field(default_factory=Redactor)
    junctions: Sequence[Record] = ()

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
            raise UserError(f"The ledger of Stack {self.name} cannot be read: {self.fault}")

    def require_own(self, cluster: ClusterAccess) -> Stack:
        """The Stack, if the operator would heed an annotation on it."""
        self.require_ledger()
        if self.stack is None or (self.head and not self.owned):
            raise UserError(f"Ledger {self.ledger_id} is unclaimed. See: {cluster.hearth('why', self.name)}")
        return self.stack


async def read_view(cluster: ClusterAccess, name: str) -> View:
    view = await view_of(cluster, name, await read_stack(cluster.kube, cluster.namespace, name))
    if view is None:
        raise await cluster.no_such_stack(name)
    return view


async def view_of(cluster: ClusterAccess, name: str, stack: Stack | None) -> View | None:
    """None if there is neither a Stack nor a ledger."""
    view = View(cluster.namespace, name, stack, ledger_id=stack.ledger_id if stack else "")
    try:
        stored = await read_ledger(cluster.kube, cluster.namespace, name)
    except KubeRefusal as refusal:
        # Someone who may read Stacks but not Secrets still gets what status says.
        stored, view.fault = None, str(refusal)
    if stored is None:
        lost = stack and any(b["reason"] == "LedgerUnreadable" for b in stack.status.get("blockers", ()))
        view.fault = view.fault or ("its Secret does not exist" if lost else "")
        return view if stack else None
    view.ledger_id = stored.id or view.ledger_id
    try:
        contents = codec.decode(stored.chunks)
        Notes.of(contents.head)
    except LedgerUnreadable as error:
        view.fault = str(error)
        return view
    view.head, view.ledger_id = contents.head, contents.head.id
    view.records = sorted((r for chunk in contents.chunks for r in chunk), key=lambda record: record.serial)
    view.junctions = [junction for junction, _ in contents.junctions]
    for record in view.records:
        view.redact.learn_record(record)
    return view
