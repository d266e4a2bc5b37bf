"""The person on call. They know only what the Stack reports, so a cause that it does not name stays."""

import re
from dataclasses import replace

from hearth.cloud.wire import Api
from hearth.engine.model.goals import Apply
from hearth.resources.core.outcomes import Reason
from tests.simulation.kits.neutron import KEPT
from tests.simulation.shortfalls import supply
from tests.simulation.site import call, rows

_RESET = re.compile(r"volume set --state (\S+) ([0-9a-f-]+)")
_REPLACE_HINT = "hearth-operator.io/replace: "


def named_by(holder):
    return [holder.id, *named_by(holder.behind)] if holder else []


class OnCall:
    def __init__(self, journal, cloud, operator, stranger, promises):
        self._journal, self._cloud, self._operator = journal, cloud, operator
        self._stranger, self._promises = stranger, promises

    def approve(self, report):
        goal = self._operator.goal
        if report.plan and isinstance(goal, Apply) and goal.approve != report.plan.id:
            self._journal.count("approval", [(c.action.value, c.path) for c in report.plan.changes])
            self._promises.approve(report.plan)
            self._operator.want(replace(goal, approve=report.plan.id))

    async def attend(self, report):
        self.approve(report)
        self._stranger.finish_removing()
        for blocker in report.blockers:
            if not blocker.stuck:
                continue
            supply(self._journal, self._cloud.faults, blocker.message)
            named = {each for holder in blocker.held_by for each in named_by(holder)}
            self._stranger.give_way(lambda possession, named=named: not named.isdisjoint(possession.names))
            for holder in blocker.held_by:
                self._move_aside_if_retained(holder)
            if blocker.reason is Reason.NEEDS_ADMIN and (advice := _RESET.search(blocker.message)):
                status, volume = advice.groups()
                reset = {"os-reset_status": {"status": status}}
                self._journal.count("an admin steps in", volume)
                if self._still_holds(volume, status):
                    call(self._cloud, Api.VOLUME, "POST", f"/volumes/{volume}/action", reset, user="admin")
            elif share := blocker.message.partition("share set --status error ")[2][:36]:
                self._journal.count("an admin steps in", share)
                if (row := rows(self._cloud).get(("shares", share))) and row["status"] == "error_deleting":
                    row["status"] = "error"
            elif "loadbalancer failover " in blocker.message:
                balancer = blocker.message.partition("loadbalancer failover ")[2][:36]
                self._journal.count("an admin steps in", balancer)
                row = rows(self._cloud).get(("load_balancers", balancer), {})
                if row.get("provisioning_status") == "ERROR":
                    row["provisioning_status"] = "ACTIVE"
            elif _REPLACE_HINT in blocker.message:
                await self.replace(blocker.message.partition(_REPLACE_HINT)[2].split()[0])

    def _still_holds(self, volume, advised):
        """The advice may be from before the volume was mended, or its server deleted."""
        now = rows(self._cloud)
        attached = any(
            table == "attachments" and row["volume_id"] == volume for (table, _), row in now.items()
        )
        failed = now.get(("volumes", volume), {}).get("status", "").startswith("error")
        return failed and (attached or advised != "in-use")

    def _move_aside_if_retained(self, holder):
        row = rows(self._cloud).get(("floating_ips", holder.id))
        # Only the ledger tells, since policy may have kept the marker on it.
        own = any(record.physical_id == holder.id for record in self._operator.stored_records())
        if row and row["description"].startswith(KEPT) and not own:
            call(
                self._cloud,
                Api.NETWORK,
                "PUT",
                f"/floatingips/{holder.id}",
                {"floatingip": {"port_id": None}},
            )

    async def replace(self, entry, *, exact=False):
        goal = self._operator.goal
        if isinstance(goal, Apply) and entry not in goal.replace:
            self._journal.count("replace request", entry)
            goal = replace(goal, replace=goal.replace | {entry})
            await self._promises.plan(goal, exact=exact)
            self._operator.want(goal)
