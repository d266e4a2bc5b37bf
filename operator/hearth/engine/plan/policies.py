"""What a template says about how its resources are updated and deleted. A change to it touches no object."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Node
from hearth.engine.model.record import Policy
from hearth.engine.model.report import NOT_YET_KNOWN
from hearth.engine.plan.items import PlanItem
from hearth.template.data.values import MASK, is_known

# A container's other properties describe its members, whose own lines tell of a change.
_PROPERTIES = (
    *("min_size", "max_size", "desired_capacity", "cooldown", "rolling_updates"),
    *("removal_policies_mode", "concurrent", "timeout", "TimeoutInMinutes"),
)


@dataclass(frozen=True)
class PolicyChange:
    """`path` is empty for a policy of the whole Stack."""

    path: str
    name: str
    before: Any
    after: Any


def policies_of(container: Node) -> Json | None:
    """As its record keeps them. None if its type has none."""
    policies = {
        name: MASK if name in container.secret else container.props.get(name)
        for name in _PROPERTIES
        if name in container.type.properties
    }
    if (policy := container.update_policy) and policy.data:
        policies["update_policy"] = MASK if policy.secret else policy.data
    return policies or None


def policy_changes(items: Iterable[PlanItem]) -> Iterator[PolicyChange]:
    """Ask before the ledger has noted what the plan keeps."""
    for item in items:
        record, want = item.decision.record, item.want
        if record is None or not record.was_ready or want.spare:
            continue
        if record.policy is not want.policy and Policy.EXTERNAL not in (record.policy, want.policy):
            yield PolicyChange(want.path, "deletion_policy", record.policy.value, want.policy.value)
        if record.policies is not None:
            wanted = policies_of(item.node) or {}
            for name in wanted | record.policies:
                if (before := record.policies.get(name)) != (after := wanted.get(name)):
                    yield PolicyChange(want.path, name, before, after if is_known(after) else NOT_YET_KNOWN)
