"""What the ledger stores. Add fields with defaults; any other change needs a new format and a migration."""

from enum import StrEnum
from typing import Any

from msgspec import Struct, field

from hearth.cloud.traffic import Way
from hearth.cloud.wire import Identity, Json
from hearth.engine.model import states
from hearth.engine.model.history import History
from hearth.engine.model.moves import Arrival, MoveNotes
from hearth.engine.model.states import Stage, State, beneath
from hearth.resources.catalog import find_type
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import Blocked, Holder, Reason
from hearth.resources.core.schema import Props
from hearth.resources.heat.nested_template import NESTED_TEMPLATE
from hearth.template.syntax.guards import Hook

NO_TYPE = ResourceType()
FEW_EDGES = 16
"""Up to this many are stored with each record that has them. More go through a junction."""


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


class Setback(Struct, frozen=True, omit_defaults=True):
    """A change failed after others had let go for it. They are put back, and it rests `until` then."""

    cause: Wait
    revision: str
    until: float
    count: int


class Tenure(StrEnum):
    """What the Stack's hold on an object rests on."""

    UNMARKED = "unmarked"
    """The ledger alone: the object can carry no marker, or does not exist yet."""
    MARKED = "marked"
    """It was given the marker, so one that lacks it may have been let go."""
    ADOPTING = "adopting"
    """It is recorded, and has yet to be marked."""
    LEFT = "left"
    """Nothing: it was given up, because the cloud did not show it to be the Stack's."""
    RECLAIMABLE = "reclaimable"
    """It was given up at a claim of the ledger, so adopting it again needs no approval."""


class Recovered(StrEnum):
    """How a record that was rebuilt from the cloud stands. Until it is `NO`, changing it needs approval."""

    NO = ""
    MATCHED = "matched"
    UNPLACED = "unplaced"
    """Its object has the ledger's marker, and the template has no path for it."""
    STAND_IN = "stand-in"
    """Its generated value was lost, so it has another, which only an approved replacement may hand out."""


class Sleep(StrEnum):
    """Where a Stack stands with `spec.hibernate`."""

    AWAKE = ""
    SUSPENDING = "suspending"
    ASLEEP = "asleep"
    RESUMING = "resuming"
    RESUMED = "resumed"
    """Awake, and nothing has changed since."""

    @property
    def is_dormant(self) -> bool:
        return self not in (Sleep.AWAKE, Sleep.RESUMED)


class RestoreStage(StrEnum):
    DONE = ""
    STOPPING = "stopping"
    OVERWRITING = "overwriting"
    RETURNING = "returning"


class Restoration(Struct, frozen=True, omit_defaults=True):
    """The latest request to go back to a snapshot that was taken up."""

    request: str = ""
    stage: RestoreStage = RestoreStage.DONE
    change: int = 0
    """The history's, once all the data is back."""


class Doubt(Struct, frozen=True, omit_defaults=True):
    """A create call had an unknown outcome, and may still land."""

    until: float
    sent: Props | None = None
    """What it was sent with, if the record has been updated since."""


class Place(Struct, frozen=True):
    """Where a nested stack's `context` has led. Only the word of that `cloud` proves an object there gone."""

    way: Way
    cloud: Identity

    def __eq__(self, other: object) -> bool:
        """It stays the same under another user, and at another address that the login has proven."""
        return isinstance(other, Place) and self._key == other._key

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[Way, str, str]:
        return self.way, self.cloud.project_id, self.cloud.region

    def __str__(self) -> str:
        region = f"region {self.cloud.region}"
        return (
            f"{region} of project {self.cloud.project_id} at {self.cloud.cloud}"
            if self.way.secret
            else region
        )


class _Role(Struct, frozen=True, tag=True, tag_field="is", omit_defaults=True):
    pass


class Declared(_Role, frozen=True):
    """A resource of the template."""


class PartOf(_Role, frozen=True):
    """An object that another record's type calls for, such as a server's port."""

    owner: str


class CopyOf(_Role, frozen=True):
    """A surplus object, made by a create call that landed late. It carries the marker of `original`."""

    original: str


class Nest(_Role, frozen=True):
    """A nested stack or a group. Its members are the records whose paths lie below its own."""

    batch: tuple[str, ...] = ()
    """The members in the latest batch of a paced change."""
    resume_at: float = 0.0


class Junction(_Role, frozen=True):
    """It stands for no resource, and only holds a long list of `needs` for those that need it in turn."""


Role = Declared | PartOf | CopyOf | Nest | Junction


class Record(Struct, kw_only=True, omit_defaults=True, eq=False):
    """One object. During a replacement, a path has several. Only `lifecycle.py` changes `state`."""

    id: str
    serial: int
    """Orders the copies at one path."""
    path: str
    type: str
    state: State = states.Intended()
    changed_at: float
    """When it entered its stage."""
    born_at: int = 0
    """When the record was made, in whole seconds. 0 if release 0.1.0 made it."""
    updated_at: float = 0.0
    """When its latest update began."""
    role: Role = Declared()
    spare: bool = False
    """It is made only to keep enough members in service during a rolling update."""
    wait: Wait | None = None

    # The object.
    place: Place | None = None
    """Unless the Stack's own credentials lead to it."""
    name: str = ""
    """The generated name."""
    physical_id: str = ""
    reference: Any = None
    """What `get_resource` gives, where that is not the physical id."""
    props: Props = {}
    pins: dict[str, str] = {}
    """`kind:name` to the id that it was resolved to."""
    data: Json = {}
    former_data: Json | None = None
    """A group's, from before the update that is under way."""
    attributes: Json = {}
    """Those that other resources were given. They stay fixed, so that an unchanged spec changes nothing."""
    revision: str = ""
    """Of the inputs that made it, for a type that every update replaces."""
    policies: Json | None = None
    """A nested stack's or a group's, such as `update_policy`, for a plan to compare. None until noted."""
    recheck: bool = False
    """Something may have been taken from it, so it is compared with the cloud before it is used again."""

    # Hibernation and hooks.
    asleep: bool = False
    """It may have been suspended, and is to be resumed."""
    restore_from: str = ""
    """The copy of its data that the head's restoration puts back."""
    hooks: list[Hook] = []
    """Those of its delete that have not been cleared."""
    paused: Hook | None = None
    """The hook that is due once it has been made or changed."""

    # Drift. The digests are those of `plan/baseline.py`, by property.
    baseline: dict[str, str] = {}
    """The differences that the cloud itself made of what was written."""
    lacks_baseline: bool = False
    """It has been neither read back nor checked: release 0.1.0 made it, or it is an adopted part."""
    repairs: dict[str, str] = {}
    """The differences that a write was meant to clear, until they are seen to be gone."""

    # Whose it is.
    tenure: Tenure = Tenure.UNMARKED
    mark: str = ""
    """What stands for it in its marker, where that is not its id, as after a move."""
    recovered: Recovered = Recovered.NO
    policy: Policy = Policy.DELETE
    user_id: str = ""
    doubt: Doubt | None = None
    foreign: list[str] = []
    """Objects that match its natural key and are not its own."""
    adopted: str = ""
    """The key of the adoption that it came from, which is spent when it goes."""
    made_in: int = 0
    """The change that made or adopted its object. 0 if that was not one of this ledger's history."""
    claims_heard: int = 0
    arrival: Arrival | None = None
    remark: bool = False
    """It has moved, and its marker still tells of the former place."""
    marked_by: str = ""
    """The ledger that handed it over, for as long as its marker is still that ledger's."""
    answers: list[str] = []
    """The requests to replace or abandon that stood while it was made. Its id may be an old copy's."""

    # Other records.
    needs: list[str] = []
    """The records that must outlive this one."""
    parts: dict[str, str] = {}
    """Its own parts' records, by key."""
    exclusives: list[str] = []
    """What it has that only one object can have at a time."""
    lent: dict[str, str] = {}
    """The holds that it has let go of, each with the record whose change asked for that."""
    former_id: str = ""
    """Its object's id, while that is deleted to let go."""
    setback: Setback | None = None
    about: str = ""
    """The id or signal URL of what it listens to or is served through."""

    # Secrets and signals.
    secret: list[str] = []
    """The properties whose values are secret."""
    secret_words: list[str] = []
    """The secrets in its type, its id, its pins and its properties' keys."""
    secret_names: list[str] = []
    """The names in its path that are secret."""
    signal_url: str = ""
    """Its last segment is a secret that is good for this record alone."""
    deliveries: dict[str, float] = {}
    """When its latest signals came, by id, so that one sent again after a take-over counts once."""

    # What follows from the state.

    @property
    def stage(self) -> Stage:
        return beneath(self.state, states.Abandoning, states.Vanished).stage

    @property
    def was_ready(self) -> bool:
        return isinstance(beneath(self.state), states.Ready | states.Updating)

    @property
    def is_going(self) -> bool:
        return self.stage in (Stage.DELETING, Stage.SETTLING)

    @property
    def posting(self) -> bool:
        return isinstance(beneath(self.state), states.Posting)

    @property
    def vanished(self) -> bool:
        removals = states.Abandoning, states.Deleting, states.DeleteRefused
        return isinstance(beneath(self.state, *removals), states.Vanished)

    @property
    def abandoned(self) -> bool:
        return isinstance(self.state, states.Abandoning)

    @property
    def earlier(self) -> tuple[Props, ...]:
        return state.earlier if isinstance(state := beneath(self.state), states.Updating) else ()

    @property
    def stale(self) -> tuple[str, ...]:
        return state.stale if isinstance(state := beneath(self.state), states.Updating) else ()

    @property
    def may_exist(self) -> bool:
        return bool(self.physical_id or self.doubt or self.posting)

    # What follows from the role, the tenure and the type.

    @property
    def owner(self) -> str:
        return self.role.owner if isinstance(self.role, PartOf) else ""

    @property
    def copy_of(self) -> str:
        return self.role.original if isinstance(self.role, CopyOf) else ""

    @property
    def marker_id(self) -> str:
        return self.mark or self.copy_of or self.id

    @property
    def container(self) -> bool:
        return isinstance(self.role, Nest)

    @property
    def junction(self) -> bool:
        return isinstance(self.role, Junction)

    @property
    def is_declared(self) -> bool:
        """Whether it is one of the template's resources, which parts and spares are not."""
        return not self.owner and not self.spare

    @property
    def external(self) -> bool:
        return self.policy is Policy.EXTERNAL

    @property
    def needs_marker(self) -> bool:
        return self.tenure is Tenure.ADOPTING

    @property
    def left(self) -> bool:
        return self.tenure in (Tenure.LEFT, Tenure.RECLAIMABLE)

    @property
    def declared(self) -> ResourceType:
        if found := find_type(self.type) or (NESTED_TEMPLATE if self.container else None):
            return found
        raise Blocked(Reason.INTERNAL_ERROR, f"The package that adds {self.type} is no longer installed.")

    @property
    def traits(self) -> ResourceType:
        """Its type, or one with every default if that is no longer installed."""
        return find_type(self.type) or NO_TYPE

    @property
    def in_cloud(self) -> bool:
        return not self.container and self.traits.in_cloud

    # How annotations name it.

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
    published: str = ""
    """The revision that `outputs` are of, while its new objects are ready and old ones have yet to go.

    It is `mended` once a failed update has made an object that they name again, under a new id.
    """
    immutable: dict[str, str] = {}
    """Digests of the parameters that may not change."""
    approvals: int = 0
    """Part of every plan's id, so that an approval acts once."""
    approved: dict[str, int] = {}
    """The gated changes that the attempted revision may make."""
    spent_adoptions: list[str] = []
    history: History = field(default_factory=History)
    moves: MoveNotes = field(default_factory=MoveNotes)
    claimed: bool = False
    """True after a claim, until each object's marker has been checked."""
    recovering: bool = False
    """True after a claim or a request to recover, until the marked objects that it lacked are recorded."""
    unlisted: dict[str, bool] = {}
    """The types whose service was away during a recovery, and whether each has shown objects since."""
    matched: str = ""
    """A digest of the inputs that recovered records were matched with, while others could match better."""
    sleep: Sleep = Sleep.AWAKE
    restoration: Restoration = Restoration()
    deleting: bool = False
    retain: bool = False
    finished: bool = False
    """Nothing is left in the cloud, and the ledger itself may go."""
