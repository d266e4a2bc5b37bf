"""What an engine can be asked to do, and what it is given to do it with."""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from random import Random, SystemRandom
from typing import Any, Protocol

from hearth.cloud.traffic import SLOW_REPLY, Channel
from hearth.cloud.wire import Identity, Json
from hearth.engine.model.archive import Archive
from hearth.engine.model.partners import Partners
from hearth.engine.model.report import Moved
from hearth.engine.model.snapshots import Copy
from hearth.resources.core.outcomes import Blocked, Holder, Reason
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from hearth.text.globs import check_glob

ALL_HOOKS = "*"
ANY_SIGNAL_URL = "https://signals.invalid"
"""For a command that only looks ahead, and does not know the operator's. Types check that it is a URL."""


class Approval(StrEnum):
    NEVER = "Never"
    DATA_LOSS = "DataLoss"
    DESTRUCTIVE = "Destructive"
    ALWAYS = "Always"


@dataclass(frozen=True)
class ApprovalRule:
    """The policy for the resources whose paths match. Raises `ValueError` for a bad pattern."""

    path: str
    approval: Approval

    def __post_init__(self) -> None:
        check_glob(self.path)


class OnFailure(StrEnum):
    RETRY = "Retry"
    ROLLBACK = "Rollback"


class DriftPolicy(StrEnum):
    IGNORE = "Ignore"
    REPORT = "Report"
    REPAIR = "Repair"


@dataclass(frozen=True)
class Adoption:
    """An existing object to take over, with the generated name and values that go with it."""

    id: str
    name: str = ""
    data: Json = field(default_factory=dict)


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()


def object_key(path: str, object_id: str) -> str:
    return digest([path, object_id])[:12]


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What a Stack is to become. Each kind has an operation. The sets hold entries of the form `PATH@ID`."""

    abandon: frozenset[str] = frozenset()
    claim: frozenset[str] = frozenset()
    cleared: frozenset[str] = frozenset()
    """The ids of the hooks to go on from, or `ALL_HOOKS`."""
    request: str = ""
    """Names the occasion on which it is asked for. A new one is tried afresh, whatever has failed before."""


@dataclass(frozen=True)
class Apply(Goal):
    """Drive the cloud toward a template."""

    bundle: Bundle
    stack_name: str
    stack_id: str | None = None
    approval: Approval = Approval.DATA_LOSS
    approve: str = ""
    replace: frozenset[str] = frozenset()
    adopt: Mapping[str, Adoption] = field(default_factory=dict)
    drift: DriftPolicy = DriftPolicy.REPORT
    interval: float = 600.0
    on_failure: OnFailure = OnFailure.RETRY
    history_limit: int = 10
    rollback: str = ""
    """A request to go back: a revision's number, then `@` and any text. Each acts once."""
    cancel: str = ""
    """A request to cancel one change, as `cancellation` spells it."""
    restore: str = ""
    """A request to go back to a snapshot: its name, then `@` and any text. Each acts once."""
    edition: str = ""
    """A new one begins a change, even if the inputs are the same."""
    hibernate: bool = False
    approval_rules: tuple[ApprovalRule, ...] = ()
    moves: tuple[Moved, ...] = ()
    rewind: int | None = None
    """For a rollback: takes back the moves after this round, and makes none of `moves`."""

    @cached_property
    def content_digest(self) -> str:
        bundle = self.bundle
        return digest(
            [bundle.template, dict(bundle.files), list(bundle.environments), dict(bundle.parameters)]
        )

    def revision(self, salt: str) -> str:
        """Status shows this, so it is salted if it covers anything that the Stack's spec does not show."""
        secret = sorted(self.bundle.secret_parameters)  # they decide which outputs are masked
        return "sha256:" + digest([[salt, secret] if secret else "", self.content_digest])


@dataclass(frozen=True)
class Destroy(Goal):
    """Remove everything in the ledger. `abandon` may also hold the ledger's id, which forgets it all."""

    retain: bool = False
    last: Apply | None = None
    """The last spec, as far as it can be read. What it asks to keep is kept, planned or not."""


@dataclass(frozen=True)
class Loan:
    """A record's object is to let go of another Stack's, even of a public address if it `may_lose` one."""

    record: str
    hold: str
    may_lose: bool = False
    going: tuple[str, ...] = ()
    """The records whose objects may be deleted for that, since the new object replaces them anyway."""


@dataclass(frozen=True)
class Hold(Goal):
    """Create and update nothing, while the Stack is suspended or its inputs are missing."""

    last: Apply | None = None
    """As for `Destroy`. It is noted now, since its source may be gone by the time of a delete."""
    loans: tuple[Loan, ...] = ()
    hands_over: bool = False
    """It waits only for another Stack, which may in turn wait for the moves of `last`."""
    finishes: bool = False
    """The creates and updates that the cloud is already working on are seen to their end."""


@dataclass(frozen=True)
class Patience:
    """In seconds: how long a resource may keep failing, or make no progress, before it is stuck."""

    stuck_after: float = 60.0
    timeout: float = 3600.0


@dataclass(frozen=True)
class Event:
    """A change of state, with secrets masked."""

    reason: str
    message: str
    path: str = ""
    warning: bool = False
    request_id: str = ""
    """OpenStack's, of the call that failed."""


class Home(Protocol):
    """The Stack's place in its cluster, and what the cluster knows of other Stacks."""

    @property
    def digest(self) -> str:
        """The `stack_digest` that its markers carry."""

    async def user_of(self, ledger_id: str) -> str:
        """Another Stack that works with this ledger, or empty."""

    async def held_elsewhere(self, identity: Identity) -> Set[str]:
        """The ids of the objects that other Stacks have in this project."""


async def _no_snapshots(name: str) -> Sequence[Copy]:
    raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The Stack has no snapshot {name}.")


@dataclass(frozen=True)
class Host:
    """The world outside an engine. Waits use the running loop's clock, so a simulated loop drives them."""

    connect: Callable[[], Awaitable[Channel]]
    """Log in with the current credentials. May raise `Blocked`, for a missing Secret for instance."""
    now: Callable[[], float] = time.time
    random: Random = field(default_factory=SystemRandom)
    offload: Callable[[Callable[[], Any]], Awaitable[Any]] = asyncio.to_thread
    """Runs template evaluation, which can take seconds, off the event loop."""
    permit: Callable[[], None] = lambda: None
    """Runs last before each change to the cloud, and raises `Fenced` once this replica is not the leader."""
    on_change: Callable[[], None] = lambda: None
    """The report may have changed. Called often."""
    on_event: Callable[[Event], None] = lambda _: None
    await_dependants: Callable[[], Awaitable[None]] | None = None
    """Passes on the outputs that the head now has, and returns once no other Stack uses earlier ones."""
    identify: Callable[[Sequence[Holder]], Awaitable[Sequence[Holder]]] | None = None
    """The same holders, with `stack` and `path` on those that are another Stack's."""
    archive: Archive | None = None
    """Without one, no revision can be gone back to."""
    copies: Callable[[str], Awaitable[Sequence[Copy]]] = _no_snapshots
    """What the Stack's snapshot of this name holds. Raises `Blocked`."""
    signal_url: str = ""
    """Below which this Stack's resources take signals. Empty if they cannot."""
    partners: Partners = field(default_factory=Partners)
    home: Home | None = None
    """Without one the Stack has no name in the cloud, so nothing of its past is looked for there."""
    promised: frozenset[tuple[str, str]] = frozenset()
    """For a plan: the kinds and names of the objects that other Stacks are to have made before it runs."""
    withdrawn: frozenset[str] = frozenset()
    """For a plan: the ids of the objects that other Stacks are to delete before they can replace them."""
    settle_time: float = 60.0
    slow_call: float = SLOW_REPLY
    """A call that has no reply after this long is a blocker, well before it times out."""
    limits: Limits = field(default_factory=Limits)
