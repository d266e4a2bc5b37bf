"""Tells the actions of a plan that are sure from those that hinge on a value which is not known yet."""

from typing import Any

from hearth.engine.plan.items import PlanItem
from hearth.template.data.values import unknowns

FOREIGN = "/"
"""Begins `/STACK/PATH`, which stands for a resource of another Stack. As a `ref`, it is sure to be new."""


class Certainty:
    """Ask about the items that change in their order, since each answer builds on the earlier ones."""

    def __init__(self) -> None:
        self._sure: dict[str, bool] = {}

    def is_sure(self, item: PlanItem) -> bool:
        """Whether the action stands whatever the unknown values turn out to be."""
        path, effects = item.want.path, item.decision.effects
        if path not in self._sure:
            worst = max(effects.values(), default=None)
            forcing = [item.want.props.get(name) for name, effect in effects.items() if effect is worst]
            self._sure[path] = item.node.certain and (not forcing or any(map(self.is_surely_new, forcing)))
        return self._sure[path]

    def is_surely_new(self, value: Any) -> bool:
        """Of a value that differs from the old one, as far as it is known."""
        refs = [unknown.ref or "" for unknown in unknowns(value)]
        return not refs or any(self._sure.get(ref) or ref.startswith(FOREIGN) for ref in refs)
