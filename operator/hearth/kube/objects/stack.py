"""A Stack as the operator and the commands read it. crds/stacks.yaml has the rules and the descriptions."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from hearth.cloud.wire import Json
from hearth.engine.model.goals import Approval, ApprovalRule, DriftPolicy, OnFailure, Patience
from hearth.engine.model.report import Moved
from hearth.kube import names
from hearth.kube.client.api import STACKS, Kube
from hearth.kube.client.decoding import unread
from hearth.kube.objects.stored_status import read_status
from hearth.text.entries import parse_entries

_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class _Fields(Struct, frozen=True, rename="camel"):
    pass


class CredentialsRef(_Fields, frozen=True):
    secret_name: str
    cloud_name: str = "openstack"


class SourceItem(_Fields, frozen=True):
    key: str
    path: str


class Source(_Fields, frozen=True):
    kind: Literal["ConfigMap", "GitRepository", "OCIRepository", "Bucket"]
    name: str
    path: str
    environment_paths: list[str] = []
    items: list[SourceItem] = []


class KeyRef(_Fields, frozen=True):
    name: str
    key: str


class OutputRef(_Fields, frozen=True):
    name: str
    output: str
    path: list[str | int] = []


class ParameterSource(_Fields, frozen=True):
    name: str
    secret_key_ref: KeyRef | None = None
    config_map_key_ref: KeyRef | None = None
    stack_output_ref: OutputRef | None = None


class StackRef(_Fields, frozen=True):
    name: str


class SecretRef(_Fields, frozen=True):
    secret_name: str


class Move(_Fields, frozen=True):
    source: str = msgspec.field(name="from")
    to: str
    from_stack: str = ""
    to_stack: str = ""


class Request(_Fields, frozen=True, omit_defaults=True):
    id: str
    action: Literal["CREATE", "UPDATE", "SUSPEND", "RESUME", "CHECK", "SNAPSHOT", "RESTORE", "DELETE"]
    at: Annotated[datetime, msgspec.Meta(tz=True)]
    cancel: Literal["", "Rollback", "Stop"] = ""
    snapshot: str = ""


class HeatApi(_Fields, frozen=True, omit_defaults=True):
    inputs_secret_name: str
    request: Request | None = None
    rollback: bool = False
    timeout_minutes: int | None = None
    tags: tuple[str, ...] = ()
    description: str = ""
    owner: str = ""
    created_at: str = ""
    updated_at: str = ""


class Spec(_Fields, frozen=True):
    cloud_credentials_ref: CredentialsRef
    template: str = ""
    files: dict[str, str] = {}
    environments: list[str] = []
    source: Source | None = None
    heat_api: HeatApi | None = None
    parameters: dict[str, Any] = {}
    parameters_from: list[ParameterSource] = []
    depends_on: list[StackRef] = []
    outputs_secret_name: str = ""
    stack_name: str = ""
    stack_id: str | None = None
    adopt: dict[str, str] = {}
    adopt_from: SecretRef | None = None
    moves: tuple[Move, ...] = ()
    deletion_policy: Literal["Delete", "Retain"] = "Delete"
    approval: Approval = Approval.DATA_LOSS
    approval_rules: tuple[ApprovalRule, ...] = ()
    deletion_protection: bool = False
    drift: DriftPolicy = DriftPolicy.REPORT
    interval: str = "10m"
    stuck_after: str = "1m"
    timeout: str = "60m"
    suspend: bool = False
    hibernate: bool = False
    on_failure: OnFailure = OnFailure.RETRY
    history_limit: Annotated[int, msgspec.Meta(ge=1, le=100)] = 10

    @property
    def patience(self) -> Patience:
        return Patience(seconds(self.stuck_after), seconds(self.timeout))

    @property
    def moves_as_goal(self) -> tuple[Moved, ...]:
        return tuple(Moved(move.source, move.to, move.from_stack, move.to_stack) for move in self.moves)

    @property
    def dependencies(self) -> list[str]:
        """The names of the Stacks that this one waits for."""
        outputs = (source.stack_output_ref for source in self.parameters_from)
        return sorted({ref.name for ref in self.depends_on} | {ref.name for ref in outputs if ref})


_SPEC_FIELDS = msgspec.structs.fields(Spec)
_DURATIONS = ("interval", "stuckAfter", "timeout")


class Metadata(_Fields, frozen=True):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str = ""
    deletion_timestamp: str | None = None
    finalizers: list[str] = []
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class Stack(_Fields, frozen=True):
    metadata: Metadata
    spec: Spec
    status: Json = {}
    fault: str = ""
    """Why the spec cannot be applied. The rest of it still counts, above all for a delete."""

    @classmethod
    def parse(cls, manifest: Json) -> "Stack":
        """Fills in the CRD's defaults. Raises `ValueError` for metadata that no API server would store."""
        try:
            metadata = msgspec.convert(manifest.get("metadata"), Metadata)
        except msgspec.ValidationError as error:
            raise ValueError(str(error).replace("`$", "`$.metadata")) from error
        # It is a second copy of the template.
        metadata.annotations.pop("kubectl.kubernetes.io/last-applied-configuration", None)
        spec, fault = _read_spec(manifest.get("spec"))
        return cls(metadata, spec, read_status(manifest.get("status")), fault)

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def path(self) -> str:
        return STACKS.path(self.namespace, self.name)

    @property
    def reference(self) -> Json:
        """How another object in its namespace names it."""
        metadata = self.metadata
        return {"apiVersion": names.API_VERSION, "kind": names.KIND, "name": self.name, "uid": metadata.uid}

    @property
    def deleting(self) -> bool:
        return bool(self.metadata.deletion_timestamp)

    @property
    def is_held(self) -> bool:
        """Its delete has been asked for, and may not go on."""
        return self.deleting and self.spec.deletion_protection

    @property
    def ledger_id(self) -> str:
        """Of the ledger that it is known to have had. `kubectl replace` drops annotations, but not status."""
        known = self.annotation(names.LEDGER_ID) or str(self.status.get("ledgerId", ""))
        return "" if known == names.NO_LEDGER else known

    @property
    def ready(self) -> bool:
        current = self.status.get("observedGeneration") == self.metadata.generation
        return current and not self.deleting and self.condition("Ready").get("status") == "True"

    @property
    def request(self) -> Request | None:
        """The latest one through Heat's API. A delete is one, whoever has asked for it."""
        api, deleted = self.spec.heat_api, self.metadata.deletion_timestamp
        request = api.request if api else None
        if api and deleted and not (request and request.action == "DELETE"):
            return Request("delete", "DELETE", datetime.fromisoformat(deleted))
        return request

    def condition(self, kind: str) -> Json:
        return next((found for found in self.status.get("conditions", ()) if found["type"] == kind), {})

    def annotation(self, name: str) -> str:
        return self.metadata.annotations.get(name, "").strip()

    def entries(self, annotation: str) -> frozenset[str]:
        return parse_entries(self.annotation(annotation))


def _read_spec(given: Any) -> tuple[Spec, str]:
    """Field by field, so that a bad one costs no other."""
    given = given if isinstance(given, dict) else {}
    fields: dict[str, Any] = {"cloud_credentials_ref": CredentialsRef("")}
    faults = unread(given, "spec")
    for field in _SPEC_FIELDS:
        if (key := field.encode_name) in given or field.required:
            try:
                value = msgspec.convert(given.get(key), field.type)
                if key in _DURATIONS:
                    seconds(value)
                fields[field.name] = value
            except ValueError as error:
                faults.setdefault(key, f"spec.{key} cannot be read: {str(error)[:300]}.")
    if "deletionPolicy" in faults:
        fields["deletion_policy"] = "Retain"  # Whatever it meant, this loses nothing.
    if "deletionProtection" in faults:
        fields["deletion_protection"] = True
    return Spec(**fields), " ".join(faults.values())


async def read_stack(kube: Kube, namespace: str, name: str) -> Stack | None:
    manifest = await kube.get(STACKS.path(namespace, name))
    return Stack.parse(manifest) if manifest else None


async def stacks_in(kube: Kube, namespace: str) -> list[Stack]:
    return [Stack.parse(each) async for each in kube.each(STACKS.path(namespace))]


def seconds(duration: str) -> float:
    """Of a duration such as `1h30m`."""
    if not duration or _DURATION_PART.sub("", duration):
        raise ValueError(f"{duration!r} is not a duration such as 30s, 10m or 1h30m")
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(duration))
