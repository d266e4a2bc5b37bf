"""For each reason that a Stack can wait for, the commands that would end the wait.

No word of a command is taken from a blocker's message, which may quote a template or a cloud.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hearth.cloud.wire import Json
from hearth.engine.model.goals import DriftPolicy
from hearth.engine.model.record import Place, Record
from hearth.engine.model.states import Stage
from hearth.kube import names
from hearth.kube.ledgers.secrets import chunk_name
from hearth.kube.objects.stack import Stack
from hearth.query.cluster import ClusterAccess
from hearth.query.diagnosis.freeing import freeing, openstack
from hearth.query.diagnosis.losses import destroyed, forgotten, losing, loss
from hearth.query.drifts import MARKER, is_repairable, is_unmarked
from hearth.query.errors import is_the_operators_rule
from hearth.query.quoting import shell
from hearth.query.view import View
from hearth.resources.catalog import find_type, native_name
from hearth.resources.core.outcomes import Reason
from hearth.resources.core.schema import Effect
from hearth.resources.heat.stack import HeatStack
from hearth.resources.signals.software_deployment import SoftwareDeployment
from hearth.resources.signals.wait_condition import WaitCondition
from hearth.template.data.values import MASK

_MOST_HOLDERS = 5
_REVIVALS = {
    "SHUTOFF": "start",
    "PAUSED": "unpause",
    "SUSPENDED": "resume",
    "SHELVED": "unshelve",
    "SHELVED_OFFLOADED": "unshelve",
    "RESCUE": "unrescue",
}


class Remedy(NamedTuple):
    purpose: str
    command: str


def _at(place: Place, remedy: Remedy, redact: Callable[[str], str]) -> Remedy:
    """Run in the Stack's own region, a command could hit a namesake."""
    program, _, rest = remedy.command.partition(" ")
    if program != "openstack":
        return remedy
    project = f", in project {place.cloud.project_id} at {place.cloud.cloud}" if place.way.secret else ""
    return Remedy(
        remedy.purpose + project, f"{openstack(f'--os-region-name={redact(place.cloud.region)}')} {rest}"
    )


class Remedies:
    def __init__(self, view: View, stack: Stack, dependants: list[str]) -> None:
        self._view, self._stack, self._dependants = view, stack, dependants
        self._kubectl = view.cluster.kubectl

    def of(self, blocker: Json) -> list[Remedy]:
        """A reason that only a newer operator knows has none."""
        record = self._view.record_of(blocker)
        advise = _ADVISERS.get(blocker["reason"])
        remedies = list(dict.fromkeys(advise(self, blocker, record))) if advise else []
        history = self._view.head.history if self._view.head else None
        if history and history.is_rolling_back and blocker["reason"] in _OF_THE_INPUTS:
            # They are an earlier revision's, with what it took from other Stacks, so no edit mends them.
            to_the_spec = self._view.hearth("rollback", "--to", str(history.revisions[-1].number))
            return [Remedy("The earlier revision's inputs no longer work. Return to the spec", to_the_spec)]
        if record and record.place:
            remedies = [_at(record.place, remedy, self._view.redact) for remedy in remedies]
        if record and self._is_leaving(record) and blocker["reason"] in _CAN_BE_ABANDONED:
            remedies.append(self._abandon(record))
        return remedies

    def _is_leaving(self, record: Record) -> bool:
        return self._view.deleting or record.stage is Stage.DELETING

    def _about(self, record: Record, purpose: str, command: str) -> Remedy:
        return Remedy(purpose, self._view.hearth(command, self._view.argument(record)))

    def _on_stack(self, purpose: str, verb: str, *words: str) -> Remedy:
        return Remedy(purpose, self._kubectl(verb, "stack", self._stack.name, *words))

    def _edit(self, purpose: str) -> Remedy:
        """Leads to wherever the template is kept."""
        if (source := self._stack.spec.source) is None:
            return self._on_stack(purpose, "edit")
        if source.kind == "ConfigMap":
            return Remedy(purpose, self._kubectl("edit", "configmap", source.name))
        return Remedy(f"{purpose}, at the URL of", self._kubectl("get", source.kind.lower(), source.name))

    def _patch(self, purpose: str, **spec: object) -> Remedy:
        change = json.dumps({"spec": spec}, separators=(",", ":"))
        return self._on_stack(purpose, "patch", "--type=merge", "-p", change)

    def _put_credentials(self, purpose: str, *, exists: bool = True) -> Remedy:
        secret = self._stack.spec.cloud_credentials_ref.secret_name
        make = ("create", "secret", "generic", secret, f"--from-file={names.CLOUDS_KEY}")
        printed = self._kubectl(*make, "--dry-run=client", "-o", "yaml")
        # A patch keeps the Secret's other keys, and leaves no copy of the password in an annotation.
        patch = self._kubectl("patch", "secret", secret, "--patch-file", "/dev/stdin")
        return Remedy(purpose, f"{printed} | {patch}" if exists else self._kubectl(*make))

    def _abandon(self, record: Record) -> Remedy:
        anew = "" if self._is_leaving(record) else " and start with a new, empty one"
        if record.owner and anew:  # Hearth unplugs only what it has a record of
            anew = ", still attached, and have a new one made if the template needs it"
        return self._about(record, losing(f"Or leave it in the cloud{anew}", forgotten([record])), "abandon")

    def _abandon_all(self, purpose: str) -> Remedy:
        lost = "any generated keys and passwords" if self._view.fault else forgotten(self._view.records)
        return Remedy(losing(purpose, lost), self._view.hearth("abandon", "--all"))

    def _show(self, blocker: Json) -> Iterator[Remedy]:
        kind = getattr(find_type(blocker["type"]), "kind", None)
        shown = _object_id(blocker)
        if shown and kind in ("server", "volume", "image", "port", "router", "network", "load_balancer"):
            yield Remedy("Look at it", openstack(kind.replace("_", ""), "show", shown))

    def invalid_template(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield self._edit("Mend the template")

    def credentials_invalid(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if "multi-factor" in blocker["message"]:
            yield Remedy(
                "Make a login without a second factor",
                openstack("application", "credential", "create", "hearth"),
            )
        if blocker["type"] == HeatStack.name or (record and record.place and record.place.way.secret):
            yield self._edit("Mend the nested stack's context")
        else:
            yield self._put_credentials("Store a working clouds.yaml")
        if "hearth retry" in blocker["message"]:
            yield Remedy("Or, once the password works, send it again", self._view.hearth("retry"))

    def cloud_mismatch(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield self._put_credentials("Store the original clouds.yaml")
        if self._view.deleting:
            yield self._abandon_all("Or, if that cloud is lost")

    def ledger_unreadable(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        secret = chunk_name(self._stack.name, 0)
        yield Remedy("Restore it from your backup", self._kubectl("apply", "-f", f"{secret}.yaml"))
        yield Remedy("Or rebuild it from the cloud", self._view.hearth("recover"))
        yield self._abandon_all("Or leave its objects in the cloud")

    def ownership_unconfirmed(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if record and not record.needs_marker:
            yield from self._without_marker(record)
            return
        if blocker["path"]:  # An object to adopt is another Stack's.
            label = f"--label-columns={names.LEDGER_ID}"
            listing = self._kubectl("get", "secrets", "-A", "-l", f"{names.CHUNK}=0", label)
            yield Remedy("Find that Stack by its ledger", listing)
            here = (r for r in self._view.records if self._view.shown(r).path == blocker["path"])
            yield from (self._abandon(given_up) for given_up in here if given_up.left)
            return
        if self._view.owned:  # It has found a predecessor's objects, or cannot tell two of them apart.
            yield Remedy("See how they match the template", self._view.hearth("recover"))
            if not self._view.records:
                yield Remedy("Or leave them, and create new ones", self._view.hearth("recover", "--fresh"))
            return
        purpose = "If it runs nowhere else"
        if self._view.deleting:
            purpose += losing(", go on with its delete", "the data and addresses that it does not retain")
        yield Remedy(purpose, self._view.hearth("claim"))
        yield self._abandon_all("Or leave its objects alone")

    def _without_marker(self, record: Record) -> Iterator[Remedy]:
        """Hearth wants to delete or change it, or else it would not have stopped."""
        if self._is_leaving(record):
            purpose = losing("If it is this Stack's, have it deleted", destroyed(record))
        else:
            purpose = "If it is this Stack's to change and delete"
        yield self._about(record, purpose, "claim")
        yield self._abandon(record)

    def reference_not_found(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        for kind in ("image", "flavor", "keypair", "network", "subnet", "security group", "volume type"):
            if f"No {kind} has" in blocker["message"] or f" {kind}s have" in blocker["message"]:
                yield Remedy("See what there is", openstack(*kind.split(), "list"))
        if "no keypair" in blocker["message"]:
            yield Remedy("See what there is", openstack("keypair", "list"))
        yield self._on_stack("Mend the name", "edit")

    def service_unavailable(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if is_the_operators_rule(blocker["message"]):
            yield operator_log(self._view.cluster, "Find the operator, whose settings forbid it")
            return
        yield Remedy("See the cloud's endpoints", openstack("catalog", "list"))
        yield Remedy("Once it is back, skip the wait", self._view.hearth("retry"))

    def quota_exceeded(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield Remedy("See what is used", openstack("quota", "show", "--usage"))
        yield Remedy("Once there is room, skip the wait", self._view.hearth("retry"))

    def rejected(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if "the cloud lacks" in blocker["message"] or "the cloud's newest" in blocker["message"]:
            ref = self._stack.spec.cloud_credentials_ref
            doctor = self._view.cluster.hearth(
                "doctor", f"--secret={ref.secret_name}", f"--cloud={ref.cloud_name}"
            )
            yield Remedy("See what the cloud offers", doctor)
        else:
            yield from self._show(blocker)
        if not self._view.deleting:
            yield self._edit("Change what was refused")

    def forbidden(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if blocker["path"]:
            yield self._put_credentials("Store credentials that may")
        else:
            yield from self.internal_error(blocker, record)

    def in_use(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        holders = blocker.get("heldBy", ())[:_MOST_HOLDERS]
        for holder in holders:
            if "stack" in holder:
                other = holder["stack"]
                yield Remedy(f"See Stack {other}", self._view.cluster.hearth("tree", other))
                yield Remedy("Have it use something else", self._kubectl("edit", "stack", other))
                continue
            own = [r for r in self._view.records if r.physical_id == holder["id"] and r is not record]
            if own and not self._view.deleting and holder["type"] != "lock":
                yield self._edit(losing(f"Take {self._view.shown(own[0]).path} out too", destroyed(own[0])))
            else:
                words = freeing(holder, blocker)
                yield from _in_the_cloud("Look at it" if "show" in words else "Free it", *words)
        if not holders:
            yield from self._show(blocker)

    def resource_error(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield from self._show(blocker)
        if record and awaits_signal(record) and not self._view.deleting:
            yield self._edit("Mend what the server ran")
        elif record and record.was_ready and not (self._view.deleting or record.owner):
            yield self._about(record, losing("Make it anew", destroyed(record)), "replace")
        else:
            yield Remedy("Try again now", self._view.hearth("retry"))

    def needs_admin(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        object_id = _object_id(blocker)
        kind = getattr(find_type(blocker["type"]), "kind", None)
        if object_id and kind == "volume":
            state = "in-use" if "--state in-use" in blocker["message"] else "available"
            yield Remedy("As an admin", openstack("volume", "set", "--state", state, object_id))
        elif object_id and kind == "server":
            yield from _in_the_cloud("As an admin", "server", "delete", "--force", object_id)
        elif object_id and kind == "load_balancer":
            yield Remedy("As an admin", openstack("loadbalancer", "failover", object_id))
        for holder in blocker.get("heldBy", ())[:_MOST_HOLDERS]:
            if "stack" not in holder:
                yield from _in_the_cloud("As an admin", *freeing(holder, blocker))
        yield Remedy("After that, skip the wait", self._view.hearth("retry"))

    def timed_out(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if record and awaits_signal(record):
            yield self._about(record, "If its work is done", "signal")
            return
        yield from self._show(blocker)
        yield self._patch("If it is only slow", timeout=f"{self._stack.spec.patience.timeout * 2:.0f}s")

    def internal_error(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield operator_log(self._view.cluster)

    def source_not_ready(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        secret = self._stack.spec.cloud_credentials_ref.secret_name
        source = self._stack.spec.source
        if blocker["message"].startswith(f"Secret {secret} does not exist"):
            yield self._put_credentials("Store the credentials", exists=False)
        elif source and source.kind != "ConfigMap" and f"{source.kind} {source.name} " in blocker["message"]:
            yield Remedy("See the source", self._kubectl("describe", source.kind.lower(), source.name))
        else:
            yield Remedy("See what there is", self._kubectl("get", "secrets,configmaps"))
            yield self._on_stack("Or mend the name", "edit")

    def dependency_not_ready(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if self._view.head and not self._view.owned:
            yield Remedy("Steer the earlier delete from here", self._view.hearth("claim"))
            return
        needed = self._stack.spec.dependencies
        for name in [name for name in needed if f"Stack {name} " in blocker["message"]] or needed:
            yield Remedy("Ask that Stack", self._view.cluster.hearth("why", name))

    def move_pending(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if other := re.search(r"Stack ([-.a-z0-9]*[a-z0-9])", blocker["message"]):
            yield Remedy("Ask that Stack", self._view.cluster.hearth("why", other[1]))

    def has_dependants(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        if not self._view.deleting:
            for holder in blocker.get("heldBy", ())[:_MOST_HOLDERS]:
                yield Remedy("Ask that Stack", self._view.cluster.hearth("why", holder["id"]))
        elif self._dependants:
            purpose = losing("Delete them first", "their data and addresses")
            yield Remedy(purpose, self._kubectl("delete", "stack", *self._dependants))
        else:
            yield Remedy("See the other Stacks", self._kubectl("get", "stacks"))

    def approval_required(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        changes = self._stack.status.get("plan", {}).get("changes", ())
        lossy = any(change.get("losesData") for change in changes)
        purpose = losing("Approve it", "what is marked LOSES DATA" * lossy)
        yield Remedy(purpose, self._view.hearth("approve", "--plan", blocker["id"]))

    def rolled_back(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield Remedy("See what happened", self._view.hearth("events"))
        yield self._edit("Mend the inputs")
        yield Remedy("Or apply the spec again as it is", self._view.hearth("retry"))

    def suspended(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield self._patch("Resume", suspend=False)

    def cancelled(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield Remedy("Go on with the change", self._view.hearth("retry"))
        yield Remedy("Or take it back", self._view.hearth("cancel"))

    def hibernating(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield self._patch("Wake it", hibernate=False)

    def hook_pending(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield Remedy("Go on", self._view.hearth("continue", blocker["path"]))

    def deletion_protected(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield self._patch("Let it go and keep its objects", deletionPolicy="Retain", deletionProtection=False)
        if self._stack.spec.deletion_policy != "Retain":
            purpose = losing("Or go on with the delete", "the data and addresses that it does not retain")
            yield self._patch(purpose, deletionProtection=False)

    def settling(self, blocker: Json, record: Record | None) -> Iterator[Remedy]:
        yield Remedy("It ends by itself; watch it", self._view.hearth("tree", "--watch"))

    progressing = settling

    def make_room(self) -> Remedy:
        return self._on_stack("Move the template to spec.source", "edit")

    def drift(self, entries: Sequence[Json]) -> Iterator[Remedy]:
        found = [(entry, self._view.record_of(entry)) for entry in entries]
        if self._stack.spec.drift is not DriftPolicy.REPAIR and any(map(is_repairable, entries)):
            yield self._patch(self._repairing(found), drift="Repair")
            yield self._edit("Or put it in the template")
        elif any(entry.get("repairFailed") for entry in entries):
            yield self._edit("Put the cloud's value in the template")
            yield self._patch("Or, for one more try, set Repair again after", drift="Report")
        for entry, record in [each for each in found if not is_repairable(each[0])][:_MOST_HOLDERS]:
            if entry["property"] != MARKER:
                server = native_name(entry["type"]) == "OS::Nova::Server" and _object_id(entry)
                if server and (verb := _REVIVALS.get(entry["actual"].strip('"'))):
                    yield Remedy(f"{verb.title()} {entry['path']}", openstack("server", verb, server))
                else:
                    yield from self._show(entry)
            elif record and is_unmarked(entry):
                yield self._about(record, f"If {entry['path']} is this Stack's to change and delete", "claim")

    def _repairing(self, found: Sequence[tuple[Json, Record | None]]) -> str:
        """A repair makes anew what is gone, and what differs in a property that no update can change."""
        for entry, record in found:
            name, declared = entry.get("property"), find_type(entry["type"])
            if name and declared and is_repairable(entry):
                effect = declared.effect(name, {}, record.props if record else {})
                if effect in (Effect.REBUILD, Effect.REPLACE):
                    lost = destroyed(record) if record else "what it holds"
                    return losing(f"Have Hearth undo it, which makes {entry['path']} anew", lost)
        gone = any(not entry.get("property") for entry, _ in found)
        return "Have Hearth undo it" + ", without the data and addresses of what is gone" * gone


_ADVISERS = {reason: getattr(Remedies, reason.name.lower(), Remedies.internal_error) for reason in Reason}
_OF_THE_INPUTS = (Reason.INVALID_TEMPLATE, Reason.REFERENCE_NOT_FOUND)
_CAN_BE_ABANDONED = (
    *(Reason.IN_USE, Reason.NEEDS_ADMIN, Reason.RESOURCE_ERROR, Reason.REJECTED, Reason.FORBIDDEN),
    *(Reason.TIMED_OUT, Reason.INTERNAL_ERROR, Reason.SERVICE_UNAVAILABLE),
)


def _in_the_cloud(purpose: str, *words: str) -> Iterator[Remedy]:
    """None where an id is masked, since the command would name something else."""
    if not any(MASK in word for word in words):
        yield Remedy(losing(purpose, loss(words)), openstack(*words))


def _object_id(blocker: Json) -> str:
    """Empty while there is no object, when a blocker has its record's id."""
    return str(blocker["id"]) if re.fullmatch(r"[0-9a-f-]{32,36}", blocker["id"]) else ""


def operator_log(cluster: ClusterAccess, purpose: str = "Find the operator and its log") -> Remedy:
    context = cluster.flags[cluster.flags.index("--context") :] if "--context" in cluster.flags else ()
    listing = shell("kubectl", "get", "pods", "-A", "-l", "app.kubernetes.io/name=hearth", *context)
    return Remedy(purpose, listing)


def awaits_signal(record: Record) -> bool:
    waits = isinstance(find_type(record.type), WaitCondition | SoftwareDeployment)
    return waits and record.wait is not None
