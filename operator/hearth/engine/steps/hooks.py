"""Pauses at the hooks that the resource_registry sets, until the goal lists their ids as cleared.

A delete reads no template, so each record keeps the hooks of its own delete.
"""

from dataclasses import dataclass

from hearth.engine.graph.nodes import Node
from hearth.engine.model.goals import ALL_HOOKS, digest
from hearth.engine.model.record import Record
from hearth.engine.model.report import Action
from hearth.engine.plan.items import PlanItem
from hearth.engine.runtime.events import Events
from hearth.engine.runtime.retries import Retries
from hearth.engine.runtime.scratch import Fates
from hearth.engine.runtime.waits import STACK, Subject
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.syntax.guards import Hook


@dataclass(eq=False)
class Hooks:
    fates: Fates
    retries: Retries
    events: Events
    cleared: frozenset[str]

    def __post_init__(self) -> None:
        self.ledger = self.fates.ledger

    def note(self, node: Node, record: Record) -> None:
        """One that has been cleared stays so while the record is being deleted."""
        hooks = [hook for hook in (Hook.PRE_DELETE, Hook.POST_DELETE) if hook in node.guards]
        if hooks != record.hooks and record in self.ledger and not record.is_going:
            record.hooks = hooks
            self.ledger.put(record)

    async def before(self, item: PlanItem, *, changes: bool) -> None:
        """As in Heat, an update pauses before a resource even if that stays as it is."""
        node, record, history = item.node, item.decision.record, self.ledger.head.history
        is_changing = history.is_rolling_back or not (history.delivered or history.rollback)
        if is_changing and record and record.was_ready and record.made_in != history.change:
            await self._at(Hook.PRE_UPDATE, node)
            if changes and Hook.POST_UPDATE in node.guards and item.decision.kept and not record.paused:
                record.paused = Hook.POST_UPDATE
                self.ledger.put(record)
        if makes_an_object(item):
            await self._at(Hook.PRE_CREATE, node)

    async def after(self, node: Node, record: Record, *, made: bool) -> None:
        self.note(node, record)
        if made and Hook.POST_CREATE in node.guards:
            record.paused = Hook.POST_CREATE
            self.ledger.put(record)
        if record.paused:
            await self._at(record.paused, node, record.id)
            record.paused = None
            self.ledger.put(record)

    async def before_delete(self, record: Record) -> None:
        """A nested stack goes after its members, so its hook holds them."""
        for around in self.ledger.containers_around(record.path):
            if around.hooks and around.id in self.fates.doomed:
                await self._at_delete(Hook.PRE_DELETE, around)
        await self._at_delete(Hook.PRE_DELETE, record)

    async def after_delete(self, record: Record) -> None:
        await self._at_delete(Hook.POST_DELETE, record)

    async def _at(self, hook: Hook, node: Node, occasion: str = "") -> None:
        head = self.ledger.head
        if hook not in node.guards:
            return
        name = _id(hook, head.id, head.history.change, node.path, occasion)
        if name not in head.history.cleared:
            await self._pause(hook, Subject(node.path, node.type_name, topic=name, handle=name))
            head.history.cleared.append(name)
            await self.retries.run(STACK, self.ledger.save_head)

    async def _at_delete(self, hook: Hook, record: Record) -> None:
        if hook in record.hooks:
            name = _id(hook, record.id)
            await self._pause(hook, Subject(record.path, record.type, topic=name, handle=name))
            record.hooks = [each for each in record.hooks if each != hook]
            self.ledger.put(record)
            await self.retries.flush(STACK)

    async def _pause(self, hook: Hook, subject: Subject) -> None:
        async def look() -> None:
            if self.cleared.isdisjoint((subject.handle, ALL_HOOKS)):
                message = f"Paused at the hook {hook}. To go on, run `hearth continue`."
                raise Blocked(Reason.HOOK_PENDING, message, final=False)

        await self.retries.run(subject, look)
        self.events.say("HookCleared", f"Going on from the hook {hook}.", subject.path)


def makes_an_object(item: PlanItem) -> bool:
    return item.decision.action in (Action.CREATE, Action.REPLACE)


def _id(hook: Hook, *occasion: object) -> str:
    """It tells nothing of the path, which may hold a secret."""
    return f"{hook}.{digest(occasion)[:10]}"
