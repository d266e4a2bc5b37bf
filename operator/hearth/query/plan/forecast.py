"""What applying a Stack would change: the operator's own planner, run on a copy of the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from hearth.engine.ledger import codec
from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.goals import ANY_SIGNAL_URL, DriftPolicy, Host
from hearth.engine.model.report import Moved, Plan
from hearth.engine.operations.preview import DriftLook, Outlook, foresee
from hearth.engine.operations.revisions import why_withheld
from hearth.engine.plan.moves import unspent
from hearth.engine.plan.policies import PolicyChange
from hearth.kube import names
from hearth.kube.ledgers.partners import StoredPartners
from hearth.kube.ledgers.secrets import Notes, claim_token, read_ledger
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Spec, Stack
from hearth.kube.sources.inputs import read_goal
from hearth.kube.stacks.home import ClusterHome
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.login import Logins
from hearth.query.plan.splits import awaited_of_others
from hearth.query.view import NO_SECRET, unreadable
from hearth.resources.core.outcomes import Reason
from hearth.template.data.values import is_known

# The rest of the plan tells what these change. They may also hold hidden values.
_CONTENT = ("template", "files", "environments", "parameters", "moves")
_SOURCES = ("source", "parametersFrom", "adopt", "adoptFrom")
_STANDING_REQUESTS = (names.ABANDON, names.CLAIM)


@dataclass(frozen=True)
class Reading:
    """Another Stack's use of an output. `breaks` says why that would stop working."""

    output: str
    stack: str
    parameter: str
    breaks: str = ""


@dataclass
class Forecast:
    """With an `error`, the Stack could not be planned."""

    namespace: str
    name: str
    new: bool = False
    follows: bool = False
    """It was not asked for, and is planned because it reads an output that changes."""
    error: str = ""
    id: str | None = None
    """The plan's. None while the ledger or a parameter's value, which both go into it, is yet to come."""
    outlook: Outlook = field(default_factory=lambda: Outlook(Plan("", ()), (), (), {}, False, False))
    check: DriftLook = field(default_factory=DriftLook)
    policies: list[PolicyChange] = field(default_factory=list)
    waits: dict[Reason, str] = field(default_factory=dict)
    """What the operator would wait for before it changes anything."""
    readings: list[Reading] = field(default_factory=list)
    """Of the outputs that change."""
    readers_unknown: bool = False
    """Outputs change, and the cluster's Stacks could not be listed."""
    warnings: list[str] = field(default_factory=list)
    suggested_moves: list[Moved] = field(default_factory=list)
    """The plan's, and those to and from the other Stacks that are planned."""

    @property
    def has_changes(self) -> bool:
        return bool(self.new or self.outlook.plan.changes or self.outlook.output_changes or self.policies)

    @property
    def needs_approval(self) -> bool:
        return any(change.gated for change in self.outlook.plan.changes)

    @property
    def breaks(self) -> list[str]:
        """The names of the Stacks that applying this would break."""
        return sorted({reading.stack for reading in self.readings if reading.breaks})


async def forecast(
    cluster: ClusterAccess,
    stack: Stack,
    live: Stack | None,
    reader: NamespaceReader,
    logins: Logins,
    earlier: Sequence[Outlook],
) -> Forecast:
    """`stack` is as it would be stored, `live` as it is now, and `earlier` are its dependencies' plans.

    Raises `UserError` or `Blocked`.
    """
    ref, limits = stack.spec.cloud_credentials_ref, cluster.limits
    found = Forecast(cluster.namespace, stack.name, new=live is None)
    stored = await read_ledger(cluster.kube, cluster.namespace, stack.name, limits)
    try:
        if stored is None and live and live.ledger_id:
            raise LedgerUnreadable(NO_SECRET)
        head = codec.decode(stored.chunks, limits).head if stored else None
        notes = Notes.of(head) if head else None
        if (live and live.deleting) or (head and head.deleting):
            raise UserError(f"Stack {stack.name} is being deleted.")
        owned = notes and live and notes.stack_uid == live.metadata.uid
        if head and not owned and claim_token(head) not in stack.entries(names.CLAIM):
            claim = cluster.hearth("claim", stack.name)
            found.waits[Reason.OWNERSHIP_UNCONFIRMED] = f"{claim}, since the ledger is an earlier Stack's"
        if stack.spec.suspend:
            found.waits[Reason.SUSPENDED] = "spec.suspend to be false"
        if stack.spec.hibernate and head and head.sleep.is_dormant:
            found.waits[Reason.HIBERNATING] = "spec.hibernate to be false"
        goal = await read_goal(stack, reader, notes)
        if head and why_withheld(head, goal):
            retry = cluster.hearth("retry", stack.name)
            found.waits[Reason.ROLLED_BACK] = f"{retry}, since the Stack was rolled back from these inputs"
        # The operator repairs what it has found, and checks at once when the policy becomes Repair.
        due = bool(live and (live.status.get("drift") or live.spec.drift is not DriftPolicy.REPAIR))
        found.check.repair = due and goal.drift is DriftPolicy.REPAIR
        check = None if goal.drift is DriftPolicy.IGNORE else found.check
        connect = await logins.open(ref.secret_name, ref.cloud_name, reader)
        # Whether the operator takes signals cannot be seen from here, so it is taken that it does.
        partners = StoredPartners(reader, stack.name)
        home = ClusterHome(cluster.kube, cluster.namespace, stack.name, (), limits)
        host = Host(
            connect,
            limits=limits,
            signal_url=ANY_SIGNAL_URL,
            home=home,
            partners=partners,
            promised=frozenset(name for each in earlier for name in each.promised),
            withdrawn=frozenset(object_id for each in earlier for object_id in each.withdrawn),
        )
        found.outlook = await foresee(stored.chunks if stored else {}, host, goal, check, stack.name)
    except LedgerUnreadable as error:
        raise unreadable(stack.name, str(error)) from None
    found.id = found.outlook.plan.id if head and is_known(dict(goal.bundle.parameters)) else None
    found.suggested_moves += found.outlook.plan.suggested_moves
    entries = list(unspent(head, goal.moves).values()) if head else goal.moves
    if awaited := await awaited_of_others(reader, stack.name, entries, found.outlook.plan):
        found.waits[Reason.MOVE_PENDING] = awaited
    if found.outlook.awaits_approval:
        which = ("--plan", found.id) if found.id else ()
        found.waits[Reason.APPROVAL_REQUIRED] = cluster.hearth("approve", stack.name, *which)
    found.warnings += [
        f"The approval rule for {path} matches no resource." for path in found.outlook.idle_rules
    ]
    if found.check.error:
        found.warnings.append(f"The cloud could not be checked for drift. {found.check.error}")
    return found


def spec_changes(stack: Stack, live: Stack | None) -> list[PolicyChange]:
    """For a new Stack, the policies that differ from the defaults."""
    usual = Stack(
        msgspec.structs.replace(stack.metadata, annotations={}), Spec(stack.spec.cloud_credentials_ref)
    )
    before, after = (
        _policies(each, _CONTENT if live else _CONTENT + _SOURCES) for each in (live or usual, stack)
    )
    return [
        PolicyChange("", name, before[name], value) for name, value in after.items() if before[name] != value
    ]


def _policies(stack: Stack, left_out: tuple[str, ...]) -> dict[str, Any]:
    fields = msgspec.json.decode(msgspec.json.encode(stack.spec))
    spec = {f"spec.{name}": _as_written(value) for name, value in fields.items() if name not in left_out}
    return spec | {f"annotation {name}": stack.annotation(name) or None for name in _STANDING_REQUESTS}


def _as_written(value: Any) -> Any:
    """Without the empty values that stand for fields which are not set."""
    if isinstance(value, dict):
        value = {key: written for key, item in value.items() if (written := _as_written(item)) is not None}
    elif isinstance(value, list):
        value = list(map(_as_written, value))
    return None if value in ("", [], {}) else value
