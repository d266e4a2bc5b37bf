"""Evaluates nodes again during a run, sharing what they read from nested stacks and groups.

Otherwise each of many readers would work out the same list of many members, and ask the cloud about each.
"""

from collections import ChainMap
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hearth.engine.graph.evaluate import evaluate
from hearth.engine.graph.nodes import Memo, Node
from hearth.engine.model.record import FEW_EDGES
from hearth.engine.plan.items import PlanFacts
from hearth.engine.runtime.context import Contexts
from hearth.template.data.values import is_known


class Rereading:
    def __init__(self, contexts: Contexts) -> None:
        self._contexts = contexts
        self._known: Memo = {}
        self._asking: dict[Node, Node] = {}
        """For a container, the reader that is asking the cloud about many of its members."""

    @asynccontextmanager
    async def evaluated(self, node: Node, facts: PlanFacts) -> AsyncIterator[None]:
        """Read `facts.unread` from the cloud inside the block."""
        control = self._contexts.control
        containers = [other for other in node.depends_on if other.inner]
        try_once = partial(self._try, node, facts, containers)
        try:
            while not (node.exact or await self._contexts.offload(try_once)):
                for container in containers:
                    await control.until((self, container), partial(self._is_free, container))
            yield
        finally:
            for container in containers:
                if self._asking.get(container) is node:
                    del self._asking[container]
                    control.notify((self, container))

    def _is_free(self, container: Node) -> bool:
        return container not in self._asking

    def _try(self, node: Node, facts: PlanFacts, containers: list[Node]) -> bool:
        if not all(map(self._is_free, containers)):
            return False
        fresh: Memo = {}
        facts.memo = ChainMap(fresh, self._known)
        evaluate(node, facts)
        self._known.update({key: value for key, value in fresh.items() if is_known(value.data)})
        if len(facts.unread) > FEW_EDGES:
            self._asking.update(dict.fromkeys(containers, node))
        return True
