"""Counts and logs each call to a cloud. Changes are logged at `info`, and reads at `debug`."""

import logging

from prometheus_client import CollectorRegistry, Counter, Histogram

from hearth.cloud.errors import CloudError, CredentialsInvalid, NotSent, Throttled
from hearth.cloud.wire import OPERATOR_APIS, Reply, Request
from hearth.engine.runtime.calls import working_on

OUTCOMES = ("ok", "not_found", "refused", "throttled", "server_error", "no_reply", "not_sent", "login_failed")
_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_log = logging.getLogger(__name__)


class CallMetrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self._count = Counter(
            "hearth_cloud_calls", "Calls to OpenStack.", ["service", "outcome"], registry=self.registry
        )
        self._seconds = Histogram(
            "hearth_cloud_call_duration_seconds",
            "How long calls to OpenStack took.",
            ["service"],
            buckets=_BUCKETS,
            registry=self.registry,
        )
        # A rate misses the first increase of a series that did not start at zero.
        for api in OPERATOR_APIS:
            self._seconds.labels(api.value)
            for outcome in OUTCOMES:
                self._count.labels(api.value, outcome)

    def observe(self, request: Request, outcome: Reply | CloudError, seconds: float) -> None:
        if isinstance(outcome, CloudError):
            api, name, said, request_id = outcome.api, _of_error(outcome), str(outcome), outcome.request_id
        else:
            api, name, said = request.api, _of_status(outcome.status), str(outcome.status)
            request_id = outcome.headers.get("x-openstack-request-id", "")
        self._count.labels(api.value, name).inc()
        self._seconds.labels(api.value).observe(seconds)
        _log.log(
            logging.DEBUG if request.method in ("GET", "HEAD") else logging.INFO,
            "%s %s %s in %.2f s: %s",
            *(request.api.value, request.method, request.path, seconds, said),
            extra={"path": working_on.get(), "request_id": request_id},
        )


def _of_error(error: CloudError) -> str:
    if isinstance(error, CredentialsInvalid):
        return "login_failed"
    if isinstance(error, Throttled):
        return "throttled"
    return "not_sent" if isinstance(error, NotSent) else "no_reply"


def _of_status(status: int) -> str:
    if status <= 300:  # 300 is how some services list their versions.
        return "ok"
    return {404: "not_found", 429: "throttled"}.get(status, "refused" if status < 500 else "server_error")
