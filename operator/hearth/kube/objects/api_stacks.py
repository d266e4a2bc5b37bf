"""The Stack that stands for a stack of Heat's API."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any

import msgspec

from hearth.cloud.wire import Json
from hearth.engine.model.goals import digest
from hearth.kube import names
from hearth.kube.objects.stack import HeatApi, Request

LONGEST_DESCRIPTION = 1000
_USUAL_MINUTES = 60


def object_name(stack_name: str) -> str:
    """Each name gives another, so that the API server refuses a second stack of one name."""
    readable = re.sub("[^a-z0-9]+", "-", stack_name.lower())[:50].strip("-")
    return f"{readable or 'stack'}-{digest(stack_name)[:12]}"


def new_request(action: Any, snapshot: str = "") -> Request:
    return Request(secrets.token_hex(8), action, datetime.now(UTC), snapshot=snapshot)


def api_spec(api: HeatApi) -> Json:
    return {"heatApi": msgspec.to_builtins(api), "timeout": f"{api.timeout_minutes or _USUAL_MINUTES}m"}


def api_stack(name: str, stack_id: str, credentials: Json, api: HeatApi) -> Json:
    metadata = {
        "name": object_name(name),
        "labels": {names.STACK_ID: stack_id},
        "annotations": {names.STACK_NAME: name},
    }
    spec = {"cloudCredentialsRef": credentials, "stackName": name, "stackId": stack_id} | api_spec(api)
    return {"apiVersion": names.API_VERSION, "kind": names.KIND, "metadata": metadata, "spec": spec}
