"""Works out what `kubectl apply` of a file would store, without storing it."""

from typing import Any

import msgspec

from hearth.cli.files.manifest import as_stored
from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import STACKS
from hearth.kube.client.decoding import decode, unread
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.objects.stack import Stack
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.plan.review import Proposal
from hearth.template.data.errors import suggestion

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_DRY_RUN = {"dryRun": "All", "fieldValidation": "Strict"}


async def as_applied(cluster: ClusterAccess, manifest: Json) -> tuple[Proposal, Json]:
    """Also gives the manifest as it would be stored. A dry run gives the CRD's defaults and its verdict."""
    name = manifest["metadata"]["name"]
    path = STACKS.path(cluster.namespace, name)
    live = await cluster.kube.get(path)
    wanted = {key: value for key, value in manifest.items() if key != "status"}
    annotations = manifest["metadata"].get("annotations") or {}
    wanted["metadata"] = {"name": name, "namespace": cluster.namespace, "annotations": annotations}
    if live:
        try:
            last = decode(live["metadata"]["annotations"][_LAST_APPLIED].encode())
        except (KeyError, ValueError):
            last = {"spec": live["spec"]}
        wanted = _merged(last, {"metadata": live["metadata"], "spec": live["spec"]}, wanted)
        if faults := unread(wanted.get("spec"), "spec"):
            kept = "Applying the file would leave that in place."
            raise UserError(f"Stack {name} is not valid: {' '.join(faults.values())} {kept}")
    if wanted.get("apiVersion") != names.API_VERSION:
        raise UserError(f"A Stack has apiVersion {names.API_VERSION}.")
    method, target = ("PUT", path) if live else ("POST", STACKS.path(cluster.namespace))
    try:
        stored = await cluster.kube.request(method, target, wanted, query=_DRY_RUN)
    except KubeRefusal as refusal:
        if refusal.status == 404 and "page not found" in str(refusal):
            raise await cluster.no_such_stack(name) from None
        # Reading is enough for a plan, and the status may have moved on since the Stack was read.
        # The same files may be about to make the namespace.
        if refusal.status not in (403, 409) and not (
            refusal.status == 404 and 'namespaces "' in str(refusal)
        ):
            raise
        stored = as_stored(wanted)
    try:
        stack = Stack.parse(stored)
        if stack.fault:
            raise ValueError(stack.fault)
        _refuse_unknown(stored["spec"], msgspec.to_builtins(stack.spec), "spec")
    except ValueError as error:
        raise UserError(f"Stack {name} is not valid: {error}") from None
    return Proposal(stack, Stack.parse(live) if live else None), stored


def _merged(last: Any, live: Any, wanted: Any) -> Any:
    """As `kubectl apply` merges: a field that the last manifest did not have stays as others set it."""
    if not isinstance(wanted, dict):
        return wanted
    last, live = (each if isinstance(each, dict) else {} for each in (last, live))
    kept = {key: value for key, value in live.items() if key not in last and key not in wanted}
    given = {key: value for key, value in wanted.items() if value is not None or live.get(key, 0) is None}
    return kept | {key: _merged(last.get(key), live.get(key), value) for key, value in given.items()}


def _refuse_unknown(given: Any, understood: Any, where: str) -> None:
    if isinstance(given, dict) and isinstance(understood, dict):
        for key, value in given.items():
            if key not in understood:
                raise ValueError(f"{where}.{key} is not a field.{suggestion(key, understood)}")
            _refuse_unknown(value, understood[key], f"{where}.{key}")
    elif isinstance(given, list) and isinstance(understood, list):
        for number, pair in enumerate(zip(given, understood, strict=True)):
            _refuse_unknown(*pair, f"{where}[{number}]")
