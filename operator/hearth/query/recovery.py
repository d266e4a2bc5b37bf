"""Which ledger a Stack would recover, and what that would record: the operator's own match, on a copy."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hearth.engine.ledger.store import LedgerUnreadable
from hearth.engine.model.goals import ANY_SIGNAL_URL, Apply, Host
from hearth.engine.operations.recovering import find_predecessors, foresee_match
from hearth.engine.recovery.outcome import Match
from hearth.kube.ledgers.secrets import Notes, read_ledger
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.sources.inputs import read_goal
from hearth.kube.stacks.home import ClusterHome
from hearth.query.errors import UserError
from hearth.query.login import logging_in
from hearth.query.view import View, original_of, unreadable
from hearth.resources.core.outcomes import Blocked, Reason


class Recovery:
    def __init__(self, view: View) -> None:
        if view.stack is None:
            raise UserError(f"Ledger {view.ledger_id} has no Stack. Apply Stack {view.name} again first.")
        self.view, self.stack = view, view.stack
        self.is_lost = view.head is None and bool(view.ledger_id)
        """The Stack names a ledger that is missing or damaged."""
        head, cluster = view.head, view.cluster
        self.has_begun = bool(head and (view.records or head.recovering or not view.owned))
        """It has a ledger that is more than an empty start."""
        self._home = ClusterHome(cluster.kube, cluster.namespace, view.name, (), cluster.limits)
        if self.is_lost and all(each["reason"] != Reason.LEDGER_UNREADABLE for each in view.blockers):
            view.require_ledger()  # the operator may read what this user, or this limit, cannot

    async def ledgers(self, chosen: str | None) -> list[str]:
        """The ids of those that it could recover. Raises `UserError` for one that another Stack has."""
        view = self.view
        if own := view.ledger_id if self.has_begun or self.is_lost else "":
            if chosen not in (None, own):
                raise UserError(f"Stack {view.name} has ledger {own} already, and can recover no other.")
            user = await original_of(view)
        elif chosen:
            user = await self._home.user_of(chosen)
        else:
            async with self._looking() as (host, goal):
                return await find_predecessors(host, goal)
        if user:
            raise UserError(
                f"Ledger {own or chosen} is in use by Stack {user}, and the objects are that Stack's."
            )
        return [own or str(chosen)]

    async def match(self, ledger_id: str) -> Match:
        view, cluster = self.view, self.view.cluster
        stored = None
        if view.head and view.head.id == ledger_id:
            stored = await read_ledger(cluster.kube, cluster.namespace, view.name, cluster.limits)
        async with self._looking() as (host, goal):
            return await foresee_match(stored.chunks if stored else {}, ledger_id, host, goal)

    @asynccontextmanager
    async def _looking(self) -> AsyncIterator[tuple[Host, Apply]]:
        view, cluster, ref = self.view, self.view.cluster, self.stack.spec.cloud_credentials_ref
        reader = NamespaceReader(cluster.kube, cluster.namespace)
        try:
            goal = await read_goal(self.stack, reader, Notes.of(view.head) if view.head else None)
            async with logging_in(cluster, ref.secret_name, ref.cloud_name) as connect:
                yield Host(connect, limits=cluster.limits, signal_url=ANY_SIGNAL_URL, home=self._home), goal
        except LedgerUnreadable as error:
            raise unreadable(view.name, str(error)) from None
        except Blocked as blocked:
            order = " Recover the Stacks that it depends on first, and wait until they are Ready."
            is_early = blocked.reason is Reason.DEPENDENCY_NOT_READY
            raise UserError(f"{blocked.reason}: {blocked}{order * is_early}") from None
