"""What the ledger stores. Released formats must stay readable: add fields with defaults, rename none."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from hearth.cloud.wire import Identity, Json
from hearth.resources.outcomes import Holder, Reason
from hearth.resources.schema import Props


class Stage(StrEnum):
    CREATING = "creating"
    READY = "ready"
    UPDATING = "updating"
    DELETING = "deleting"
    SETTLING = "settling"
    """Gone, but a create call whose outcome is unknown may still land."""


class Policy(StrEnum):
    DELETE = "Delete"
    RETAIN = "Retain"
    SNAPSHOT = "Snapshot"
    EXTERNAL = "External"
    """Named by `external_id`: read, and never changed."""


class Wait(Struct, frozen=True, omit_defaults=True):
    reason: Reason
    message: str
    since: float
    stuck: bool = False
    held_by: tuple[Holder, ...] = ()


class Record(Struct, kw_only=True, omit_defaults=True, eq=False):
    """One object. During a replacement, a path has several."""

    id: str
    serial: int
    """Orders the copies at one path."""
    path: str
    type: str
    state: Stage
    changed_at: float
    name: str = ""
    """The generated name."""
    physical_id: str = ""
    reference: Any = None
    """What `get_resource` gives, where that is not the physical id."""
    props: Props = {}
    pins: dict[str, str] = {}
    """`kind:name` to the id that it was resolved to."""
    secret: list[str] = []
    """The properties whose values are secret."""
    secret_words: list[str] = []
    """The secrets in its type, its id, its pins and its properties' keys."""
    secret_names: list[str] = []
    """The names in its path that are secret."""
    data: Json = {}
    attributes: Json = {}
    """Those that other resources were given. They stay fixed, so that an unchanged spec changes nothing."""
    needs: list[str] = []
    """The records that must outlive this one."""
    junction: bool = False
    """It stands for no resource, and only holds a long list of `needs` for those that need it in turn."""
    policy: Policy = Policy.DELETE
    claims: list[str] = []
    """The exclusive things that it has."""
    wait: Wait | None = None
    was_ready: bool = False
    revision: str = ""
    """Of the inputs that made it, for a type that every update replaces."""
    user_id: str = ""

    signal_url: str = ""
    """Its last segment is a secret that is good for this record alone."""
    about: str = ""
    """The id or signal URL of what it listens to or is served through."""
    deliveries: dict[str, float] = {}
    """When its latest signals came, by id, so that one sent again after a take-over counts once."""

    owner: str = ""
    """For a part, the record that it serves."""
    parts: dict[str, str] = {}
    """Its own parts' records, by key."""

    posting: bool = False
    """A create call may be on its way."""
    settles_at: float = 0.0
    """If not zero, a create call had an unknown outcome and may land until then."""
    sent_props: Props | None = None
    """What that call was sent with, if the record has been updated since."""
    foreign: list[str] = []
    """Objects that match its natural key and are not its own."""
    copy_of: str = ""
    """For a surplus copy, the record whose marker it carries."""
    failed_at: float = 0.0
    remaking: bool = False
    adopted: str = ""
    """The key of the adoption that it came from, which is spent when it goes."""
    needs_marker: bool = False
    marked: bool = False
    """Its object has been seen with the marker, so one that lacks it may have been let go."""
    left: bool = False
    """It was given up because the cloud did not show it to be the Stack's."""
    reclaimable: bool = False
    """It was given up at a claim of the ledger, so adopting it again needs no approval."""
    claims_heard: int = 0
    answers: list[str] = []
    """The requests to replace or abandon that stood while it was made. Its id may be an old copy's."""

    container: bool = False
    """A nested stack or a group. Its members are the records whose paths lie below its own."""
    batch: list[str] = []
    """The members in the latest batch of a paced change."""
    resume_at: float = 0.0
    spare: bool = False
    """Made only to keep enough members in service during a rolling update."""

    earlier: list[Props] = []
    """Values from before an unfinished update."""
    stale: list[str] = []
    """Properties that may not be in place."""
    recheck: bool = False
    """Something was taken from it, so it is compared with the cloud before it is used again."""
    vanished: bool = False
    abandoned: bool = False
    """It is being forgotten. What named it, a nested stack around it or the Stack itself, may go first."""
    refused: bool = False
    """The last attempt to delete it was refused, so a reverted spec can have it back."""

    @property
    def may_exist(self) -> bool:
        return bool(self.physical_id or self.posting or self.settles_at)

    @property
    def is_declared(self) -> bool:
        """Whether it is one of the template's resources, which parts and spares are not."""
        return not self.owner and not self.spare

    @property
    def handle(self) -> str:
        """The ID in `PATH@ID`. A replacement that has the old copy's id needs another, to be named again."""
        reused = f"{self.path}@{self.physical_id}" in self.answers
        return self.id if reused or not self.physical_id else self.physical_id

    @property
    def claim_id(self) -> str:
        """The ID in a claim's `PATH@ID`. A claim acts once, so a further one adds `.2`, `.3` and so on."""
        return f"{self.handle}.{self.claims_heard + 1}" if self.claims_heard else self.handle

    @property
    def entries(self) -> tuple[str, ...]:
        """The ways in which an annotation names it. The last is for a path that holds a secret."""
        return f"{self.path}@{self.handle}", f"{self.path}@{self.id}", f"@{self.id}"

    @property
    def claim_entries(self) -> tuple[str, ...]:
        return tuple(entry + self.claim_id.removeprefix(self.handle) for entry in self.entries)


class StoredOutput(Struct, frozen=True, omit_defaults=True):
    value: Any = None
    secret: bool = False
    error: str = ""


class Head(Struct, kw_only=True, omit_defaults=True):
    """What the ledger knows of the Stack as a whole."""

    id: str
    stack_id: str
    salt: str = ""
    """Keeps a weak secret from being guessed from a revision. It never leaves the ledger."""
    keeper: dict[str, Any] = {}
    """Notes of whoever keeps the ledger, such as the UIDs of its Stack and namespace."""
    cloud: Identity | None = None
    """Where its objects are. Only this project's word proves one gone."""
    attempted_revision: str = ""
    applied_revision: str = ""
    planned_at: dict[str, float] = {}
    """What yaql's `now()` gives, for the applied revision and the latest one."""
    complete: bool = False
    """The applied revision is still wholly in place."""
    updated: bool = False
    total: int = 0
    """The number of resources in the latest plan."""
    outputs: dict[str, StoredOutput] = {}
    immutable: dict[str, str] = {}
    """Digests of the parameters that may not change."""
    approvals: int = 0
    """Part of every plan's id, so that an approval acts once."""
    approved: dict[str, int] = {}
    """The gated changes that the attempted revision may make."""
    spent_adoptions: list[str] = []
    claimed: bool = False
    """It may come from a backup, and its objects have yet to be checked for being its own still."""
    deleting: bool = False
    retain: bool = False
    finished: bool = False
    """Nothing is left in the cloud, and the ledger itself may go."""
