"""The objects that take over a Heat stack. The Stack comes last, after what it refers to."""

import json
import re
from dataclasses import replace

from hearth.cli.files.packing import LARGEST_APPLIED, stack_objects
from hearth.cli.heat.takeover import Takeover
from hearth.cloud.wire import Json
from hearth.engine.ledger.documents import pack
from hearth.kube.ledgers.kept import Kept, belonging
from hearth.kube.names import ADOPTION_KEY
from hearth.kube.objects.api_stacks import LONGEST_DESCRIPTION, api_stack, object_name
from hearth.kube.objects.stack import HeatApi
from hearth.kube.status.summaries import shorten
from hearth.template.data.limits import Limits

_LONGEST_NAME = 63


def kubernetes_name(heat_name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", heat_name.lower())[:_LONGEST_NAME].strip("-")


def manifests(
    takeover: Takeover, metadata: dict[str, str], credentials: dict[str, str], limits: Limits, configmap: bool
) -> list[Json]:
    objects = stack_objects(metadata, credentials, takeover.bundle, limits, configmap)
    # Half, so that the template has room to grow.
    if not configmap and len(json.dumps(objects[0])) > LARGEST_APPLIED // 2:
        objects = stack_objects(metadata, credentials, takeover.bundle, limits, True)
    secret = f"{metadata['name']}-from-heat"
    texts = {ADOPTION_KEY: _adoption(takeover)}
    sources = []
    for parameter, value in takeover.hidden.items():
        key = "parameter." + re.sub(r"[^A-Za-z0-9._-]", "_", parameter)[:200]
        while key in texts:
            key += "_"
        texts[key] = value
        sources.append({"name": parameter, "secretKeyRef": {"name": secret, "key": key}})
    own: Json = {"stackName": takeover.name, "stackId": takeover.id, "adoptFrom": {"secretName": secret}}
    objects[-1]["spec"] = own | ({"parametersFrom": sources} if sources else {}) | objects[-1]["spec"]
    holder = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata | {"name": secret}}
    return [holder | {"stringData": texts}, *objects]


def api_manifests(takeover: Takeover, namespace: str, credentials: dict[str, str]) -> list[Json]:
    """It has no request yet, so no deadline or rollback can strike while it takes the objects over."""
    shown, name, bundle = takeover.shown, object_name(takeover.name), takeover.bundle
    whole = replace(bundle, parameters={**bundle.parameters, **takeover.hidden})
    inputs = belonging(Kept.INPUTS, pack(whole), takeover.id, name, takeover.id)
    adoption = belonging(Kept.INPUTS, b"", takeover.id, name, f"{takeover.id}-from-heat")
    adoption = {"metadata": adoption["metadata"], "stringData": {ADOPTION_KEY: _adoption(takeover)}}
    api = HeatApi(
        inputs["metadata"]["name"],
        rollback=not shown.get("disable_rollback", True),
        timeout_minutes=shown.get("timeout_mins"),
        tags=tuple(shown.get("tags") or ()),
        description=shorten(shown.get("description") or "", LONGEST_DESCRIPTION),
        owner=shown.get("stack_owner") or "",
        created_at=shown.get("creation_time") or "",
        updated_at=shown.get("updated_time") or "",
    )
    stack = api_stack(takeover.name, takeover.id, credentials, api)
    stack["spec"]["adoptFrom"] = {"secretName": adoption["metadata"]["name"]}
    objects = [*({"apiVersion": "v1", "kind": "Secret"} | each for each in (inputs, adoption)), stack]
    for each in objects:
        each["metadata"]["namespace"] = namespace
    return objects


def _adoption(takeover: Takeover) -> str:
    return json.dumps({"resources": takeover.resources}, indent=1) + "\n"
