"""A stack's summary, parameters and outputs."""

import json
from contextlib import suppress
from functools import partial

from hearth.api import phrases
from hearth.api.reading.found import Found, link
from hearth.api.reading.states import State, States, stack_state
from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Facts, Frame, Graph
from hearth.engine.graph.offline import evaluate_outputs
from hearth.engine.ledger.ledger import parent_path
from hearth.engine.model.record import StoredOutput
from hearth.kube.ledgers.tombstones import DELETED, Tombstone
from hearth.kube.status.summaries import timestamp
from hearth.query.contents import current
from hearth.template.data import coercion
from hearth.template.data.errors import TemplateError
from hearth.template.data.values import MASK, Value, is_known
from hearth.template.evaluation.scope import Scope
from hearth.template.files.bundle import StackIdentity
from hearth.template.library import Library
from hearth.template.syntax.model import Template


def summary(found: Found, states: States | None = None) -> Json:
    """A nested stack needs the `states` of its root."""
    root, record, api = found.root, found.record, found.root.api
    deleted_at, source = None, root.source
    if isinstance(source, Tombstone):
        state, created, deleted_at = State("DELETE_COMPLETE", DELETED), "", timestamp(source.deleted_at)
    else:
        state, created = stack_state(source), source.metadata.creation_timestamp
    shown = {
        "id": found.id,
        "stack_name": found.name,
        "links": [link(found.url)],
        "description": api.description if api else "",
        "stack_status": state.name,
        "stack_status_reason": state.reason,
        "creation_time": (api and api.created_at) or created,
        "updated_time": (api and api.updated_at) or None,
        "deletion_time": deleted_at,
        "stack_owner": api.owner if api else None,
        "stack_user_project_id": None,
        "parent": None,
        "tags": list(api.tags) if api else [],
    }
    if record and states and root.known_view:
        state, updated_at = states.of(record.path, record), states.updated_at(record)
        around = (
            current(
                [r for r in root.known_view.records if r.path == parent_path(record.path) and r.container]
            )
            if "/" in record.path
            else None
        )
        shown |= {
            "description": phrases.NO_DESCRIPTION,
            "stack_status": state.name,
            "stack_status_reason": state.reason,
            "creation_time": timestamp(record.born_at or record.changed_at),
            "updated_time": timestamp(updated_at) if updated_at else None,
            "parent": around.physical_id if around else root.id,
        }
    return shown


async def details(found: Found, *, with_outputs: bool) -> Json:
    root, api = found.root, found.root.api
    scope, view = await scope_of(found), await root.view()
    shown = summary(found, States(view) if found.record else None) | described(scope)
    shown |= {"disable_rollback": not (api and api.rollback), "timeout_mins": api and api.timeout_minutes}
    if with_outputs and root.stack and not root.stack.deleting:
        shown["outputs"] = await outputs(found, scope)
    return shown


def described(scope: Scope | None) -> Json:
    """What a stack takes from its template."""
    text = description(scope.template) if scope else phrases.NO_DESCRIPTION
    values = (
        {name: _as_text(scope.template, name, value) for name, value in scope.parameters.items()}
        if scope
        else {}
    )
    return {
        "description": text,
        "template_description": text,
        "parameters": {name: value for name, value in values.items() if value is not None},
        "capabilities": [],
        "notification_topics": [],
    }


async def scope_of(found: Found) -> Scope | None:
    """The root's needs no look at its resources."""
    root = found.root
    if found.record:
        frame = (await root.contents()).frame(found.path)
        return frame.scope if frame else None
    if bundle := await root.inputs():
        identity = StackIdentity(root.name, root.id, root.project_id)
        with suppress(TemplateError):
            scope: Scope = await root.call.host.offload(
                lambda: Library(bundle, root.call.limits).root(identity, allow_missing=True)
            )
            return scope
    return None


async def outputs(found: Found, scope: Scope | None) -> list[Json]:
    """Those in the ledger while they are current, and otherwise as far as they can be worked out."""
    root, head = found.root, (await found.root.view()).head
    values = head.outputs if head and not found.record else {}
    is_current = head and head.complete and root.stack and stack_state(root.stack).status != "IN_PROGRESS"
    if scope and scope.output_names and (found.record or not is_current):
        contents = await root.contents()
        if frame := contents.frame(found.path):
            values = await contents.fresh(partial(_evaluate, frame))
    shown = []
    for entry in (
        output_names(scope) if scope else [{"output_key": name, "description": ""} for name in values]
    ):
        output = values.get(entry["output_key"], StoredOutput())
        error = {"output_error": output.error} if output.error else {}
        shown.append(entry | {"output_value": root.shown(Value(output.value, output.secret))} | error)
    return shown


def output_names(scope: Scope) -> list[Json]:
    template, key = scope.template, scope.template.dialect.key
    written = template.document.data.get(key("outputs"))
    return [
        {
            "output_key": name,
            "description": written[name].get(key("description")) or phrases.NO_OUTPUT_DESCRIPTION,
        }
        for name in scope.output_names
    ]


def description(template: Template) -> str:
    data = template.document.data
    return str(
        (isinstance(data, dict) and data.get(template.dialect.key("description"))) or phrases.NO_DESCRIPTION
    )


def _evaluate(frame: Frame, facts: Facts) -> dict[str, StoredOutput]:
    redact = frame.scope.secrecy.masker
    return {
        name: StoredOutput(error=redact(str(value)))
        if isinstance(value, TemplateError)
        else StoredOutput(value.data, value.secret)
        for name, value in evaluate_outputs(Graph(frame, {}), facts).items()
    }


def _as_text(template: Template, name: str, value: Value) -> str | None:
    """Terraform plans a change whenever this differs from what it has sent."""
    kind = template.parameters[name].type if name in template.parameters else coercion.STRING
    if value.secret or not is_known(value.data):
        return MASK if value.secret else None
    if kind == coercion.JSON:
        return json.dumps(value.data)
    return ",".join(value.data) if kind == coercion.LIST else str(value.data)
