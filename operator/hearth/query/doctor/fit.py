"""Whether a template fits a cloud: the operator's own planner for a new Stack, going on past each refusal."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from hearth.cloud.client import Cloud
from hearth.cloud.errors import CloudError
from hearth.cloud.traffic import Channel
from hearth.cloud.wire import Api, Json
from hearth.engine.graph.examine import examine
from hearth.engine.graph.nodes import Node
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import ANY_SIGNAL_URL, Apply, Host
from hearth.engine.operations.attempt import Attempt, Foundation
from hearth.engine.operations.preview import Nowhere
from hearth.engine.plan.demands import SIZED_BY, demands, with_parts
from hearth.engine.plan.planner import Planner
from hearth.engine.plan.services import all_needs
from hearth.engine.runtime.waits import Subject
from hearth.query.doctor.findings import Finding, in_time
from hearth.resources.core.base import ResourceType, Signals
from hearth.resources.core.outcomes import Blocked, Reason, Waiting
from hearth.resources.core.schema import Props
from hearth.resources.helpers.lookups import FINDERS
from hearth.resources.nova.server.fitting import UnknownZone, check_zone
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.limits import Limits
from hearth.template.data.values import Unknown
from hearth.template.files.bundle import Bundle
from hearth.template.library import Library

# The planner asks again for what it has not learnt, and without end for an `external_id`.
_MOST_REPEATS = 5
_FOR_ADMINS = "needs an admin"
_WAYS_OUT = {
    "OS::Neutron::FloatingIP": ("floating_network",),
    "OS::Neutron::Router": ("external_gateway_info", "network"),
    "OS::Neutron::RouterGateway": ("network",),
    "OS::Nova::FloatingIP": ("pool",),
}


@dataclass
class Fit:
    """`problems` are the template's own mistakes. `needed` is by the name of a quota."""

    problems: list[Problem] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    resources: int = 0
    services: set[Api] = field(default_factory=set)
    needed: Counter[str] = field(default_factory=Counter)
    takes_signals: bool = False


class _Stuck(Exception):
    """The plan can get no further."""


async def examine_template(bundle: Bundle, limits: Limits, channel: Channel | None) -> Fit:
    """Without a `channel`, only the template's own mistakes are found."""
    fit = Fit(examine(bundle, limits).errors)
    if channel and not fit.problems:
        await _Fitting(fit, bundle, limits, channel).run()
    return fit


class _Fitting:
    def __init__(self, fit: Fit, bundle: Bundle, limits: Limits, channel: Channel) -> None:
        async def connect() -> Channel:
            return channel

        host, goal = Host(connect, limits=limits, signal_url=ANY_SIGNAL_URL), Apply(bundle, "stack")
        self._ledger = Ledger.new(Nowhere(), host.random, limits=limits)
        contexts = Attempt(Foundation(self._ledger, host), goal).contexts
        self._fit, self._cloud, self._redact = fit, Cloud(channel), contexts.redact
        self._library = Library(bundle, limits, masker=self._redact)
        self._planner = Planner(contexts, goal, {}, self._ask)
        self._failed: Counter[str] = Counter()
        self._shown: dict[tuple[str, str], Json | None] = {}

    async def run(self) -> None:
        try:
            with suppress(_Stuck):
                await self._planner.plan(self._library, self._cloud.identity)
        except TemplateError as error:
            self._fit.problems += map(self._library.secrecy.masked, error.problems)
            return
        except (Blocked, CloudError) as error:
            self._note(Finding.of(error))
        finally:
            self._ledger.close()
        nodes = [item.node for item in self._planner.items.values() if not item.node.expansion]
        self._fit.resources = len(self._planner.items)
        made = [node for node in nodes if node.certain and node.definition.external_id is None]
        if elsewhere := next((node for node in made if node.place), None):
            message = f"Quotas, zones and ways out are not checked in {elsewhere.place}."
            advice = "Give that nested template to a doctor that has credentials for there."
            self._note(Finding(Reason.PROGRESSING.value, message, advice, elsewhere.path, is_error=False))
        made = [node for node in made if not node.place]
        for node in made:
            self._fit.services.update(feature.api for _, feature in all_needs(node.type, node.props))
            self._fit.takes_signals |= node.type.signals(node.props) is Signals.REQUIRED
            self._note_if_for_admins(node)
        self._fit.needed = demands([(each, await self._sized(props)) for each, props in self._objects(made)])
        await self._check_zones(made)
        for node in made:
            await self._check_way_out(node)

    async def _ask(self, subject: Subject, question: Callable[[], Awaitable[None]]) -> None:
        if subject.key not in self._failed:
            try:
                async with in_time("The cloud"):
                    await question()
                return
            except (Blocked, CloudError, TemplateError) as error:
                found = Finding.of(error, subject.path)
                self._note(replace(found, message=subject.located(found.message)))
            except Waiting as wait:
                advice = "Try again once the cloud has finished."
                self._note(Finding(Reason.PROGRESSING.value, str(wait), advice, subject.path, is_error=False))
        self._failed[subject.key] += 1
        if self._failed[subject.key] > _MOST_REPEATS:
            raise _Stuck

    def _note(self, finding: Finding) -> None:
        """Many resources may meet one cause, and the first stands for all."""
        masked = replace(finding, message=self._redact(finding.message), path=self._redact.path(finding.path))
        if all(masked.message != earlier.message for earlier in self._fit.findings):
            self._fit.findings.append(masked)

    def _note_if_for_admins(self, node: Node) -> None:
        """No call tells what a cloud's policy allows, short of trying it."""
        declared = node.type
        things = [node.type_name] if _FOR_ADMINS in declared.summary.lower() else []
        for name, each in declared.properties.items():
            if node.props.get(name) not in (None, each.default, []) and _FOR_ADMINS in each.doc.lower():
                things.append(f"Property {name}")
        for thing in things[:1]:
            message = f"{thing} needs an admin, unless this cloud's policy says otherwise."
            advice = "Make sure that these credentials have the role for it."
            self._note(Finding(Reason.FORBIDDEN.value, message, advice, node.path, is_error=False))

    def _objects(self, nodes: list[Node]) -> Iterator[tuple[ResourceType, Props]]:
        """With their parts, and with ids in place of names."""
        return (each for node in nodes for each in with_parts(node.type, self._resolved(node)))

    def _resolved(self, node: Node) -> Props:
        own = partial(self._planner.namesakes.stand_in, node.path)
        return self._planner.names.resolve(node.type, node.props, (), own).props

    async def _sized(self, props: Props) -> Props:
        return props | {key: await self._show(key, props[key]) for key in props.keys() & SIZED_BY}

    async def _show(self, kind: str, value: Any) -> Json | None:
        """The object in the cloud, or the properties of the Stack's own."""
        if isinstance(value, Unknown):
            own = self._planner.items.get(value.ref or "")
            return own.node.props if own else None
        if (kind, value) not in self._shown and value in self._planner.names.looked_up():
            self._shown[kind, value] = None

            async def read() -> None:
                self._shown[kind, value] = await FINDERS[kind].collection.get(self._cloud, value)

            await self._ask(Subject(topic=f"{kind} {value}"), read)
        return self._shown.get((kind, value))

    async def _check_way_out(self, node: Node) -> None:
        """A floating IP or a gateway needs an external network."""
        if not (keys := _WAYS_OUT.get(node.type_name)):
            return
        value: Any = self._resolved(node)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        network = await self._show("network", value) if isinstance(value, str) else None
        if network and network.get("router:external") is False:
            message = f"The network {network.get('name') or value} is not external."
            advice = "Give one that `openstack network list --external` shows."
            self._note(Finding(Reason.REJECTED.value, message, advice, node.path))

    async def _check_zones(self, nodes: list[Node]) -> None:
        """Only Nova's, since Cinder may be set to fall back on its default zone."""
        servers = (node for node in nodes if node.type.kind == "server")
        for node in {str(node.props.get("availability_zone")): node for node in servers}.values():
            try:
                async with in_time("Nova"):
                    await check_zone(self._cloud, node.props)
            except UnknownZone as unknown:
                self._note(Finding(Reason.REJECTED.value, unknown.problem, unknown.advice, node.path))
            except (Blocked, CloudError):
                return
