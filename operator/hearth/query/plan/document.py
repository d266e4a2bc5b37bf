"""A forecast as JSON. Its keys are public: add freely, rename none."""

from hearth.cloud.wire import Json
from hearth.engine.model.report import Change
from hearth.engine.plan.foresight import OutputChange
from hearth.kube.status import summaries
from hearth.query.plan.causes import Causes
from hearth.query.plan.forecast import Forecast


def document(found: Forecast, causes: Causes) -> Json:
    outlook = found.outlook
    return summaries.plan(outlook.plan) | {
        "id": found.id,
        "stack": found.name,
        "namespace": found.namespace,
        "new": found.new,
        "follows": found.follows,
        "error": found.error or None,
        "hasChanges": found.has_changes,
        "needsApproval": found.needs_approval,
        "approved": found.needs_approval and not outlook.awaits_approval,
        "waits": [{"reason": reason.value, "for": what} for reason, what in found.waits.items()],
        "breaks": found.breaks,
        "changes": [_change(change, found, causes) for change in outlook.plan.changes],
        "suggestedMoves": list(map(summaries.move, found.suggested_moves)),
        "policies": [vars(policy) | {"path": policy.path or None} for policy in found.policies],
        "outputs": [_output(output, found, causes) for output in outlook.output_changes],
        "drift": list(map(summaries.drift_entry, found.check.drift)),
        "warnings": found.warnings,
    }


def _change(change: Change, found: Forecast, causes: Causes) -> Json:
    return {
        "path": change.path,
        "type": change.type,
        "id": change.id or None,
        "action": change.action.value,
        "uncertain": not change.certain,
        "losesData": change.loses_data,
        "loses": change.loses or None,
        "needsApproval": change.gated,
        "note": change.note or None,
        "move": change.moved and summaries.move(change.moved),
        "interrupts": list(map(vars, change.interrupts)),
        "properties": [
            {
                "name": each.name,
                "before": each.before,
                "after": each.after,
                "forces": each.forces,
                "because": [causes.chain(found, cause) for cause in each.causes],
            }
            for each in change.properties
        ],
    }


def _output(output: OutputChange, found: Forecast, causes: Causes) -> Json:
    return {
        "name": output.name,
        "action": output.action,
        "before": output.before,
        "after": output.after,
        "uncertain": not output.certain,
        "because": [causes.chain(found, cause) for cause in output.causes],
        "error": output.error or None,
        "readBy": [
            {"stack": each.stack, "parameter": each.parameter, "breaks": each.breaks or None}
            for each in found.readings
            if each.output == output.name
        ],
    }
