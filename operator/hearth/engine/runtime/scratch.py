"""What the engine knows beside the ledger. A restart loses all of it, and must not need any."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.record import Policy, Record
from hearth.engine.model.report import Action
from hearth.resources.core.schema import Props


@dataclass
class Memory:
    """What outlasts an attempt."""

    pending: dict[str, Action] = field(default_factory=dict)
    """The paths that the latest plan has yet to bring into place."""
    root: str = ""
    """The Stack's NAME/ID, once it has been planned."""
    retried_at: float = 0.0
    """When a user last asked for a retry."""
    check_now: bool = False
    """The next drift check is not to wait for its interval."""
    under_way: list[Record] = field(default_factory=list)
    """The records that the cloud was working on when their change was stopped."""
    landed_late: Counter[str] = field(default_factory=Counter)
    """How many surplus copies have been removed, by the record that they copied."""
    taken_over: set[str] = field(default_factory=set)
    """The records that this engine has adopted itself. A stored one may be older than a release."""
    key_turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = field(default_factory=WeakValueDictionary)
    """By type and natural key."""


@dataclass
class Prospects:
    """What one attempt's goal and plan say of objects that may not be in the ledger."""

    adopting: set[str]
    """The ids that the goal asks to adopt."""
    claims: frozenset[str]
    """The entries `PATH@ID` by which a person says that an object is the Stack's."""
    candidates: dict[str, Record] = field(default_factory=dict)
    """By id, the records of objects that are being looked over for adoption."""
    named: set[str] = field(default_factory=set)
    """The ids that the plan has resolved names to."""
    kept: dict[str, Props] = field(default_factory=dict)
    """By their ids, what the plan wants of the objects that it keeps."""
    demanded: set[str] = field(default_factory=set)
    """The exclusive values that the plan's resources are known to want."""
    outgoing: dict[str, list[Record]] = field(default_factory=dict)
    """By type, the records that the plan is sure to delete."""
    displaced: dict[str, str] = field(default_factory=dict)
    """The records that must move off an object which goes, each with the property whose update does that."""
    condemned: dict[str, str] = field(default_factory=dict)
    """The records that another change needs to have replaced, each with the reason."""


@dataclass
class Fates:
    """The records that one attempt is removing, and what becomes of their objects."""

    ledger: Ledger
    doomed: dict[str, Record] = field(default_factory=dict)
    retained: set[str] = field(default_factory=set)
    """The doomed ones that stay in the cloud, by their own policy or that of a nested stack around them."""
    turns: WeakValueDictionary[Record, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    """A record has one step at a time, though another record may ask it to let go."""

    def policy_of(self, record: Record) -> Policy:
        if record.external or record.copy_of:
            return record.policy
        head, owner = self.ledger.head, self.ledger.get(record.owner)
        retained = record.id in self.retained or (owner and owner.id in self.retained and owner.may_exist)
        return Policy.RETAIN if retained or (head.deleting and head.retain) else record.policy

    def is_departing(self, record: Record) -> bool:
        """Whether its object is about to be deleted."""
        removed = record.id in self.doomed and not record.abandoned
        return removed and self.policy_of(record) in (Policy.DELETE, Policy.SNAPSHOT)
