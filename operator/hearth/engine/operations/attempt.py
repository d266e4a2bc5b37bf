"""Puts the engine's parts together. Only operations see all of them; a step is given those that it needs."""

from functools import partial

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.archive import Inputs
from hearth.engine.model.goals import Apply, Goal, Host
from hearth.engine.runtime.calls import Calls
from hearth.engine.runtime.context import Contexts
from hearth.engine.runtime.control import Control
from hearth.engine.runtime.events import Events
from hearth.engine.runtime.login import Login
from hearth.engine.runtime.records import Records
from hearth.engine.runtime.redaction import Redactor
from hearth.engine.runtime.retries import Retries
from hearth.engine.runtime.scratch import Fates, Memory, Prospects
from hearth.engine.runtime.waits import Waits
from hearth.engine.steps.claiming import Claims
from hearth.engine.steps.creation import Creation
from hearth.engine.steps.deletion import Deletion
from hearth.engine.steps.exclusives import Exclusives
from hearth.engine.steps.hooks import Hooks
from hearth.engine.steps.lending import Lending
from hearth.engine.steps.marking import Marking
from hearth.engine.steps.moving import Moving
from hearth.engine.steps.ordering import Ordering
from hearth.engine.steps.ownership import Ownership
from hearth.engine.steps.realisation import Realisation
from hearth.engine.steps.release import Release
from hearth.engine.steps.removal import Removal
from hearth.engine.steps.stepper import Stepper
from hearth.engine.steps.sweeps import Sweeps
from hearth.engine.steps.taking_back import TakingBack


class Foundation:
    """The parts that last as long as the ledger is open."""

    def __init__(self, ledger: Ledger, host: Host) -> None:
        self.ledger, self.host, self.memory = ledger, host, Memory()
        self.unarchived: dict[str, Inputs] = {}
        """By key, the inputs that the archive has yet to take."""
        self.redact = redact = Redactor()
        for record in ledger:
            redact.learn_record(record)
        self.records = Records(ledger, host, redact)
        self.events = Events(host, redact)
        self.waits = Waits(ledger, host, redact)
        self.calls = Calls(ledger, host, self.waits)
        self.login = Login(ledger, host, self.calls)


class Attempt:
    """One try at a goal, with the parts that die with it. A new goal, or a stale plan, starts another."""

    def __init__(self, base: Foundation, goal: Goal) -> None:
        self.base, self.ledger, self.host = base, ledger, host = base, base.ledger, base.host
        self.control = base.calls.control = control = Control()
        self.fates, self.events = fates, events = Fates(ledger), base.events
        adopting = {each.id for each in goal.adopt.values()} if isinstance(goal, Apply) else set()
        prospects = Prospects(adopting, goal.claim)
        self.contexts = contexts = Contexts(base.records, base.login, base.memory, control, fates, prospects)
        self.retries = retries = Retries(ledger, control, base.waits, host.random)
        self.ownership = ownership = Ownership(contexts, base.waits, events)
        shared = contexts, retries, events, ownership
        self.stepper, self.marking, self.creation = Stepper(*shared), Marking(*shared), Creation()
        self.release = release = Release(*shared, goal.abandon)
        self.claims = Claims(*shared, release)
        self.moving = Moving(*shared, self.claims)
        ordering = Ordering(fates, control, host.now)
        deletion = Deletion(*shared, ordering, release)
        self.hooks = Hooks(fates, retries, events, goal.cleared)
        self.removal = removal = Removal(*shared, ordering, deletion, release, Sweeps(*shared), self.hooks)
        self.lending = Lending(*shared, removal)
        exclusives = Exclusives(*shared, TakingBack(*shared, self.lending))
        self.realisation = partial(Realisation, *shared, self.creation, self.marking, removal, exclusives)
