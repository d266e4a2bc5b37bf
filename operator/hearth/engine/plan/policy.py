"""The approval policy that holds for each path."""

from collections.abc import Sequence

from hearth.engine.model.goals import Approval, ApprovalRule
from hearth.text.globs import Globs


class ApprovalPolicy:
    def __init__(self, default: Approval, rules: Sequence[ApprovalRule]) -> None:
        self._default, self._rules = default, rules
        self._patterns = Globs([rule.path for rule in rules])

    def at(self, path: str) -> Approval:
        first = self._patterns.first(path)
        return self._default if first is None else self._rules[first].approval
