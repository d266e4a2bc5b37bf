"""What an engine says about its Stack. Secrets are masked, except in `Report.outputs`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from hearth.engine.model.record import StoredOutput
from hearth.resources.core.outcomes import Holder, Reason


class Verb(StrEnum):
    CREATE = "CREATE"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    ROLLBACK = "ROLLBACK"
    SUSPEND = "SUSPEND"
    RESUME = "RESUME"
    RESTORE = "RESTORE"


class Action(StrEnum):
    KEEP = "keep"
    CREATE = "create"
    ADOPT = "adopt"
    UPDATE = "update"
    REBUILD = "rebuild"
    REPLACE = "replace"
    DELETE = "delete"
    # These three only describe. No decision has them.
    USE = "use"
    """The Stack starts to read an object that `external_id` names."""
    RELEASE = "release"
    """The object stays in the cloud, and is no longer the Stack's."""
    MOVE = "move"


@dataclass(frozen=True)
class Blocker:
    """A named wait. `path` is empty when it concerns the whole Stack; `id` is the ID in `PATH@ID`."""

    path: str
    type: str
    id: str
    reason: Reason
    message: str
    since: float
    stuck: bool
    held_by: Sequence[Holder] = ()
    nested: bool = False
    """It lies inside a nested stack or a group."""


@dataclass(frozen=True)
class NestedStack:
    path: str
    phase: str
    reason: Reason | None = None
    blocked_by: str = ""


@dataclass(frozen=True)
class PropertyChange:
    """A value that is not known yet reads `NOT_YET_KNOWN`. `forces` marks what replaces or rebuilds."""

    name: str
    before: Any
    after: Any
    forces: bool = False
    causes: Sequence[str] = ()
    """The paths of the resources that its new value waits for. Another Stack's reads `/STACK/PATH`."""


NOT_YET_KNOWN = "(known after apply)"


@dataclass(frozen=True)
class Interruption:
    """`what` is said of the resource at `path`, such as `loses its port while that is replaced`."""

    path: str
    what: str


@dataclass(frozen=True)
class Moved:
    """Two paths, as in an entry of `spec.moves`. At most one of the Stacks is named."""

    source: str
    target: str
    from_stack: str = ""
    to_stack: str = ""


@dataclass(frozen=True)
class Change:
    """One line of a plan. One that is not `certain` hinges on a value that is not known yet."""

    path: str
    type: str
    action: Action
    id: str = ""
    certain: bool = True
    properties: Sequence[PropertyChange] = ()
    note: str = ""
    loses_data: bool = False
    gated: bool = False
    loses: str = ""
    """With `loses_data`: what cannot be had back, such as `its public address 203.0.113.7`."""
    interrupts: Sequence[Interruption] = ()
    """What stops working for a while because of it."""
    moved: Moved | None = None
    """With `Action.MOVE`. A resource that also changes has a further line for that."""


@dataclass(frozen=True)
class Plan:
    id: str
    changes: Sequence[Change]
    suggested_moves: Sequence[Moved] = ()
    """Each would keep an object that the plan deletes and makes again."""

    def count(self, *actions: Action) -> int:
        return sum(change.action in actions for change in self.changes)


@dataclass(frozen=True)
class Drift:
    """`property` is empty when the object is gone."""

    path: str
    type: str
    id: str
    property: str = ""
    expected: Any = None
    actual: Any = None
    repair_failed: bool = False
    """A repair has not cleared it, so none is tried again."""


@dataclass(frozen=True)
class Report:
    operation: Verb
    complete: bool
    """The current goal is reached. Never true for `Hold`."""
    total: int
    ready: int
    remaining: int
    applied_revision: str
    attempted_revision: str
    blockers: Sequence[Blocker] = ()
    """Root causes, the stuck ones and then the oldest first."""
    progress: Sequence[Blocker] = ()
    """Waits that are no failure: `Progressing` and `Settling`, the oldest first."""
    nested_stacks: Sequence[NestedStack] = ()
    outputs: Mapping[str, StoredOutput] = field(default_factory=dict)
    """Real values, of the applied revision. Mask those that are `secret`."""
    plan: Plan | None = None
    """While approval is awaited."""
    drift: Sequence[Drift] | None = None
    """None until this engine has made a check."""
    drift_error: str = ""
    """Why the last check could not be completed."""
    changes_at: float | None = None
    """When a wait becomes stuck by time alone: ask again then."""

    @property
    def rolled_back(self) -> bool:
        return any(blocker.reason is Reason.ROLLED_BACK for blocker in self.blockers)
