"""The Secrets that Heat's API keeps in a project's namespace. A label says what each holds."""

import base64
import secrets
from collections.abc import Mapping
from enum import StrEnum
from typing import TypeVar

from hearth.cloud.wire import Json
from hearth.engine.ledger.documents import unpack
from hearth.engine.runtime.control import together
from hearth.kube import names, processor
from hearth.kube.client.api import SECRETS, Kube, secret_data
from hearth.kube.objects.stack import Stack

T = TypeVar("T")
_KEY = "data"


class Kept(StrEnum):
    INPUTS = "inputs"
    TRUST = "trust"
    SNAPSHOT = "snapshot-inputs"
    DELETED = "deleted"
    CONFIG = "software-config"
    DEPLOYMENT = "software-deployment"

    def named(self, key: str) -> str:
        return f"hearth-{self}-{key}"

    def selector(self) -> str:
        return f"{names.KEPT}={self}"

    def secret(self, key: str, data: bytes, labels: Mapping[str, str] | None = None) -> Json:
        marks = {"app.kubernetes.io/managed-by": "hearth", names.KEPT: self.value, **(labels or {})}
        content = {names.TRUST_KEY if self is Kept.TRUST else _KEY: base64.b64encode(data).decode()}
        finalizers = [names.TRUST_FINALIZER] if self is Kept.TRUST else []
        return {
            "metadata": {"name": self.named(key), "labels": marks, "finalizers": finalizers},
            "data": content,
        }


BELONGINGS = f"{names.KEPT} in ({Kept.INPUTS},{Kept.TRUST},{Kept.SNAPSHOT})"
"""Selects those that go with a Stack."""


def belonging(kind: Kept, data: bytes, stack_id: str, stack: str, key: str = "") -> Json:
    """A new Secret that goes with the Stack of this id and name."""
    secret = kind.secret(key or secrets.token_hex(10), data, {names.STACK_ID: stack_id})
    secret["metadata"]["annotations"] = {names.STACK_NAME: stack}
    return secret


async def opened(secret: Json | None, shape: type[T], most_bytes: int) -> T | None:
    """None if it is missing, damaged, or not one of these."""
    if not secret or names.KEPT not in (secret["metadata"].get("labels") or {}):
        return None
    return await processor.read(unpack, secret_data(secret).get(_KEY, b""), shape, most_bytes)


async def remove_belongings(kube: Kube, stack: Stack) -> None:
    if stack_id := stack.metadata.labels.get(names.STACK_ID):
        listing = kube.each(
            SECRETS.path(stack.namespace), f"{BELONGINGS},{names.STACK_ID}={stack_id}", metadata_only=True
        )
        found = [each["metadata"] async for each in listing]
        await together(
            kube.delete(SECRETS.path(stack.namespace, each["name"]), each["uid"]) for each in found
        )
