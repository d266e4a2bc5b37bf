"""The Secret that holds a Stack's real outputs. Its label says which ledger made it, so a claim keeps it."""

import base64
from collections.abc import Mapping

from hearth.cloud.wire import Json
from hearth.engine.model.record import StoredOutput
from hearth.kube import names
from hearth.kube.client.api import SECRETS, Kube
from hearth.kube.client.errors import KubeConflict, KubeMissing, KubeRefusal
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.objects.stack import Stack
from hearth.kube.sources.uses import secret_key, secret_text
from hearth.resources.core.outcomes import Blocked, Reason


async def write_outputs(
    reader: NamespaceReader, stack: Stack, ledger_id: str, outputs: Mapping[str, StoredOutput]
) -> None:
    """Raises `Blocked` if the Secret is someone else's, or cannot hold them."""
    name, data, owner = stack.spec.outputs_secret_name, _encoded(outputs), stack.reference
    ours = {"name": name, "ownerReferences": [owner]}
    found = await reader.get(SECRETS, name)
    if found and not _made_by(found["metadata"], ledger_id):
        raise Blocked(
            Reason.REJECTED,
            f"Secret {name} exists and this Stack did not create it. Delete it, or change outputsSecretName.",
        )
    try:
        if found is None:
            metadata = ours | {"labels": {names.OUTPUTS_OF: ledger_id}}
            await reader.kube.create(SECRETS.path(stack.namespace), {"metadata": metadata, "data": data})
        elif (found.get("data") or {}) != data or owner not in found["metadata"].get("ownerReferences", ()):
            secret = found | {"metadata": found["metadata"] | ours, "data": data}
            await reader.kube.replace(SECRETS.path(stack.namespace, name), secret)
    except (KubeConflict, KubeMissing):
        raise
    except KubeRefusal as refusal:
        raise Blocked(Reason.REJECTED, f"Cannot write the outputs to Secret {name}. {refusal}") from refusal


async def remove_outputs(kube: Kube, namespace: str, name: str, ledger_id: str) -> None:
    path = SECRETS.path(namespace, name)
    if (found := await kube.metadata(path)) and _made_by(found, ledger_id):
        await kube.delete(path, found["uid"])


def _made_by(metadata: Json, ledger_id: str) -> bool:
    return bool(metadata.get("labels", {}).get(names.OUTPUTS_OF) == ledger_id)


def _encoded(outputs: Mapping[str, StoredOutput]) -> dict[str, str]:
    data: dict[str, str] = {}
    for name, output in outputs.items():
        key = secret_key(name)
        if key in data:
            raise Blocked(
                Reason.REJECTED, f"Two outputs would share the key {key} in the Secret. Rename one."
            )
        if not output.error:
            data[key] = base64.b64encode(secret_text(output.value)).decode()
    return data
