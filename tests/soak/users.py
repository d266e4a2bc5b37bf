"""A user who creates, updates and deletes one Stack after another, and often does not wait for it."""

import time
from functools import partial
from itertools import count

from hearth.kube.objects.snapshot import SNAPSHOTS, snapshot_manifest
from hearth.sandbox.kubernetes import ApiError, SandboxError
from tests.soak import workloads
from tests.support.operator import StackHandle, condition
from tests.support.waiting import eventually

# What a killed back end has dropped is reported after `timeout`, which is an hour by default.
_SPEC = {"approval": "Never", "timeout": "2m", "interval": "30s"}
_PATIENCE = 60
_MOST_DELETING = 3
_LONGEST_API_OUTAGE = 300


def insist(request, *, done_if=None):
    """Repeat a request until the API server answers. `done_if` is the status that its repeat would get."""

    def answered():
        try:
            return [request()]
        except SandboxError as error:
            status = error.status if isinstance(error, ApiError) else None
            if status and status == done_if:
                return [None]
            # A server that is starting refuses everyone, and does not know the CRD yet.
            if status in (400, 409, 422):
                raise
            raise AssertionError(error) from error

    return eventually(answered, _LONGEST_API_OUTAGE)[0]


class User:
    def __init__(self, name, tenant, journal, random, stop):
        self._name, self._tenant, self._journal = name, tenant, journal
        self._random, self._stop = random, stop

    def run(self):
        """Each of its Stacks has been told to go by the time it returns."""
        for number in count():
            if self._stop.is_set():
                return
            self._live(StackHandle(self._tenant, f"{self._name}-{number}"))
            while len(self._stacks()) >= _MOST_DELETING and not self._stop.wait(1):
                pass

    def _live(self, stack):
        workload = workloads.Workload(
            self._random.choice(workloads.NAMES), self._tenant.cloud.project_id, self._random
        )
        insist(lambda: self._tenant.stack(stack.name, **workload.spec(), **_SPEC), done_if=409)
        self._journal.note("creates", workload.name, stack.name)
        ready = self._watch(stack, "create")
        for _ in range(self._random.randint(0, 3)):
            if self._stop.is_set():
                break
            kind = workload.edit()
            insist(lambda: stack.edit(**workload.spec()))
            self._journal.note("updates", kind, stack.name)
            ready = self._watch(stack, "update")
        if self._random.random() < 0.6 and not self._stop.is_set():
            operation = self._random.choice([self._roll_back, *[self._hibernate, self._restore] * ready])
            self._journal.note("operations", operation.__name__.strip("_").replace("_", " "), stack.name)
            operation(stack)
        insist(lambda: self._delete(stack))
        self._journal.note("deletes", "when Ready" if ready else "in mid-work", stack.name)

    def _roll_back(self, stack):
        insist(lambda: stack.annotate(rollback="1@soak"))
        self._linger(stack, "ROLLBACK_COMPLETE")

    def _hibernate(self, stack):
        for wanted, phase in ((True, "SUSPEND_COMPLETE"), (False, "RESUME_COMPLETE")):
            insist(lambda wanted=wanted: stack.edit(hibernate=wanted))
            self._linger(stack, phase)

    def _restore(self, stack):
        cluster, path = self._tenant.cluster, partial(SNAPSHOTS.path, self._tenant.namespace)
        insist(
            lambda: cluster.request("POST", path(), snapshot_manifest(stack.name, stack.name)), done_if=409
        )
        request = f"{stack.name}@{self._stacks()[stack.name]['metadata']['uid']}.soak"
        insist(lambda: stack.annotate(restore=request))
        self._linger(stack, "RESTORE_COMPLETE")
        insist(lambda: cluster.request("DELETE", path(stack.name)), done_if=404)

    def _linger(self, stack, phase):
        deadline = self._deadline()
        while not self._stop.wait(0.25) and time.monotonic() < deadline:
            if self._stacks()[stack.name]["status"].get("phase") == phase:
                return self._journal.note("operations seen", phase, stack.name)
        return None

    def _deadline(self):
        hasty = self._random.random() < 0.4
        return time.monotonic() + (self._random.expovariate(1 / 2) if hasty else _PATIENCE)

    def _delete(self, stack):
        if stack.name in self._stacks():
            stack.delete()

    def _watch(self, stack, operation):
        """Whether it became Ready before the user moved on."""
        deadline = self._deadline()
        while not self._stop.wait(0.25):
            found = self._stacks()[stack.name]
            status = found["status"]
            if status["observedGeneration"] == found["metadata"]["generation"]:
                if condition(status, "Ready").get("status") == "True":
                    self._journal.note("seen Ready", f"after {operation}", stack.name)
                    return True
                if (stalled := condition(status, "Stalled")).get("reason") == "InvalidTemplate":
                    self._journal.problem(f"The template of {stack.name} was refused: {stalled['message']}")
                    break
            if time.monotonic() > deadline:
                break
        return False

    def _stacks(self):
        named = {each["metadata"]["name"]: each for each in insist(lambda: self._tenant.list("stacks"))}
        return {name: each for name, each in named.items() if name.startswith(f"{self._name}-")}
