"""Plans a namespace's Stacks in the order in which the operator would apply them.

Each hands its planned outputs to those after it. A Stack that was not asked for is planned too if it reads an
output that changes.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import msgspec

from hearth.engine.model.record import Head, StoredOutput
from hearth.kube.client.api import STACKS
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.ledgers.secrets import Notes
from hearth.kube.objects.stack import Stack
from hearth.kube.sources.dependencies import PlannedDependency, PlanningReader
from hearth.kube.sources.parameters import ParameterValues
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.login import Logins
from hearth.query.plan import outputs_secrets
from hearth.query.plan.forecast import Forecast, Reading, forecast, spec_changes
from hearth.query.plan.splits import twins_across
from hearth.resources.core.outcomes import Blocked, Reason

_AT_ONCE = 8
_MISTAKES = (Reason.INVALID_TEMPLATE, Reason.REFERENCE_NOT_FOUND)


@dataclass(frozen=True)
class Proposal:
    """A Stack as it would be stored, and as it is now."""

    stack: Stack
    live: Stack | None


class Review:
    """`refused` has the error of each Stack in the files that the API server would not take."""

    def __init__(
        self,
        cluster: ClusterAccess,
        reader: PlanningReader,
        proposals: Mapping[str, Proposal],
        refused: Mapping[str, str],
    ) -> None:
        self._cluster, self._reader, self._logins = cluster, reader, Logins(cluster)
        self._stacks, self._given = dict(proposals), {*proposals, *refused}
        self._done = {name: Forecast(cluster.namespace, name, error=error) for name, error in refused.items()}
        self._publishers: dict[str, str] = {}
        """By the name of an outputs Secret, the Stack that writes it now or would."""
        self._unlisted = ""
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def run(self, wanted: Collection[str]) -> list[Forecast]:
        """Those of the `wanted` Stacks and of the Stacks that follow them, in order."""
        async with self._logins:
            if len(self._given) == 1:  # the list of a large namespace is worth sparing
                await self._plan_all(wanted)
                if not any(map(self._concerns_others, self._done)):
                    return list(self._done.values())
            await self._add_the_others()
            order = await self._plan_all(wanted)
        shown = {name: self._done[name] for name in wanted if name not in self._stacks}
        for name in filter(self._done.__contains__, order):
            sources = (self._done[source] for source in self._sources(name) if source in shown)
            if name in wanted or any(each.stack == name for found in sources for each in found.readings):
                shown[name] = replace(self._done[name], follows=name not in wanted)
                if self._unlisted and self._concerns_others(name):
                    shown[name].warnings.append(self._unlisted)
                    shown[name].readers_unknown = True
        unpaired = {name: each.outlook.unpaired for name, each in shown.items() if each.outlook.unpaired}
        for name, move in twins_across(unpaired):
            shown[name].suggested_moves.append(move)
        return list(shown.values())

    async def _add_the_others(self) -> None:
        try:
            async for manifest in self._cluster.kube.each(STACKS.path(self._cluster.namespace)):
                stack = Stack.parse(manifest)
                if stack.name not in self._given and stack.spec.parameters_from and not stack.deleting:
                    self._stacks[stack.name] = Proposal(stack, stack)
        except KubeRefusal as refusal:
            self._unlisted = f"NOT CHECKED: whether other Stacks in the cluster read its outputs. {refusal}"

    async def _plan_all(self, wanted: Collection[str]) -> list[str]:
        for name, proposal in self._stacks.items():
            for stack in filter(None, (proposal.live, proposal.stack)):
                self._publishers[stack.spec.outputs_secret_name] = name
        graph = {name: self._sources(name) & self._stacks.keys() for name in sorted(self._stacks)}
        rounds, needed = list(_rounds(graph)), set(wanted)
        for name in (name for names in reversed(rounds) for name in names):
            needed |= graph[name] if name in needed else set()
        for names in rounds:
            due = (name for name in names if name not in self._done)
            await asyncio.gather(*(self._visit(name, name in needed and name in self._given) for name in due))
        return [name for names in rounds for name in names]

    def _sources(self, name: str) -> set[str]:
        spec = self._stacks[name].stack.spec
        secrets = (each.secret_key_ref.name for each in spec.parameters_from if each.secret_key_ref)
        return {*spec.dependencies, *filter(None, map(self._publishers.get, secrets))} - {name}

    def _concerns_others(self, name: str) -> bool:
        found = self._done[name]
        return not found.error and bool(found.outlook.output_changes or self._lost_secret(name))

    def _lost_secret(self, name: str) -> str:
        """The outputs Secret that it would no longer write, and so delete."""
        proposal = self._stacks[name]
        former = proposal.live.spec.outputs_secret_name if proposal.live else ""
        return "" if former == proposal.stack.spec.outputs_secret_name else former

    async def _visit(self, name: str, needed: bool) -> None:
        proposal, sources = self._stacks[name], sorted(self._sources(name) & self._done.keys())
        planned = {source: self._stacks[source].stack for source in sources if source in self._reader.planned}
        stack = outputs_secrets.read_directly(proposal.stack, planned)
        readings = [each async for each in self._readings(stack)]
        if not (needed or readings):
            return
        found = Forecast(self._cluster.namespace, name, new=proposal.live is None)
        try:
            if failed := [source for source in sources if self._done[source].error and source in self._given]:
                raise UserError(f"It depends on Stack {failed[0]}, which cannot be planned.")
            if broken := next((reading.breaks for _, reading in readings if reading.breaks), ""):
                raise UserError(f"{Reason.DEPENDENCY_NOT_READY}: {broken}")
            earlier = [self._done[source].outlook for source in sources]
            async with self._slots:
                found = await forecast(
                    self._cluster, stack, proposal.live, self._reader, self._logins, earlier
                )
        except (UserError, KubeRefusal) as error:
            found.error = str(error)
        except Blocked as blocked:
            found.error = f"{blocked.reason}: {blocked}"
            # Only of a Stack that works as it is written can the new values be the cause.
            if blocked.reason in _MISTAKES and name not in self._given and proposal.stack.ready:
                readings = [(source, replace(each, breaks=str(blocked))) for source, each in readings]
        else:
            found.policies = [*spec_changes(proposal.stack, proposal.live), *found.outlook.policies]
            if found.has_changes and (held := [source for source in sources if self._done[source].waits]):
                found.waits[Reason.DEPENDENCY_NOT_READY] = f"Stack {held[0]} to be Ready"
            self._publish(proposal.stack, found.outlook.outputs)
        for source, reading in readings:
            self._done[source].readings.append(reading)
        self._done[name] = found

    def _publish(self, stack: Stack, outputs: Mapping[str, StoredOutput]) -> None:
        keeper = msgspec.to_builtins(Notes(stack.name, "", "", "", ""))
        everything = {**outputs, **outputs_secrets.keys(stack, outputs)}
        head = Head(id="", stack_id="", keeper=keeper, outputs=everything)
        self._reader.planned[stack.name] = PlannedDependency(stack.name, stack, head)

    async def _readings(self, stack: Stack) -> AsyncIterator[tuple[str, Reading]]:
        """Its uses of the outputs that change, each with the name of their Stack."""
        for source in stack.spec.parameters_from:
            ref, key = source.stack_output_ref, source.secret_key_ref
            if source.name in stack.spec.parameters:
                continue
            owner = ref.name if ref else self._publishers.get(key.name, "") if key else ""
            if owner not in self._reader.planned:
                continue
            if key:
                gone = f"Stack {owner} would delete Secret {key.name}."
                yield owner, Reading(key.key, stack.name, source.name, gone)
                continue
            assert ref
            changed = (each.name for each in self._done[owner].outlook.output_changes)
            for output in (name for name in changed if ref.output in (name, outputs_secrets.alias(name))):
                values = ParameterValues(
                    msgspec.structs.replace(stack.spec, parameters_from=[source]), self._reader
                )
                await values.take_outputs(self._reader.planned[owner])
                yield owner, Reading(output, stack.name, source.name, str(values.failure or ""))


def _rounds(graph: dict[str, set[str]]) -> Iterator[list[str]]:
    """A cycle is cut anywhere. Reading the inputs of the Stacks in it then names it, as the operator does."""
    while True:
        sorter = TopologicalSorter(graph)
        try:
            sorter.prepare()
            break
        except CycleError as error:
            first, second = error.args[1][:2]
            graph[second].discard(first)
    while names := sorted(sorter.get_ready()):
        yield names
        sorter.done(*names)
