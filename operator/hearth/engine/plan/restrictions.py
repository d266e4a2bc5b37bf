"""Refuses a change that `restricted_actions` forbids. A value that is not known yet is judged in its turn."""

from hearth.engine.graph.nodes import Node
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.report import Action
from hearth.engine.plan.items import PlanItem
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import is_known
from hearth.template.syntax.guards import Restriction


def check_restrictions(ledger: Ledger, item: PlanItem, revision: str) -> None:
    """Only what a person asks for is restricted: a repair, a scaling signal and a rollback are not."""
    head, node = ledger.head, item.node
    if not any(each.guards for each in node.lineage()) or head.history.rollback:
        return
    if not (revision != head.applied_revision or item.want.answers) or not is_known(item.want.props):
        return
    asked = _asked(ledger, item)
    if asked in node.guards:
        raise _refusal(node, asked)
    if asked or item.decision.action is Action.CREATE:
        for around in list(node.lineage())[1:]:
            existed = any(each.was_ready for each in ledger.containers_at(around.path))
            if existed and Restriction.UPDATE in around.guards:
                raise _refusal(around, Restriction.UPDATE)


def _asked(ledger: Ledger, item: PlanItem) -> Restriction | None:
    node, decision = item.node, item.decision
    serving = [
        each for each in ledger.at(node.path) if each.was_ready and not (each.vanished or each.is_going)
    ]
    if not serving or item.adopts:
        return None
    if decision.kept not in serving:
        return Restriction.REPLACE
    if node.expansion:
        members = {each.path.rpartition("/")[2] for each in ledger.inside(node.path) if each.is_declared}
        is_changed = not node.expansion.tentative and not members <= set(node.expansion.names)
    else:
        is_changed = bool(decision.effects and decision.kept and decision.kept.props != item.want.props)
    return Restriction.UPDATE if is_changed else None


def _refusal(node: Node, action: Restriction | None) -> TemplateError:
    message = f"The change would {action} {node.path}, which restricted_actions forbids."
    return TemplateError(Problem(message))
