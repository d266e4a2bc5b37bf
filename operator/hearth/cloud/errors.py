"""What a cloud's refusals mean. Services disagree on status codes, so replies are classified here once."""

import re

from hearth.cloud.profile import describe_feature, profile_of
from hearth.cloud.wire import Api, Feature, Json, Reply, version_order


class CloudError(Exception):
    """A call failed. `detail` is the service's sentence, and `kind` its name for the error, if it has one."""

    def __init__(
        self, api: Api, detail: str, *, status: int = 0, kind: str = "", request_id: str = ""
    ) -> None:
        super().__init__(detail)
        self.api = api
        self.detail = detail
        self.status = status
        self.kind = kind
        self.request_id = request_id

    def __str__(self) -> str:
        answered = f" answered {self.status}" if self.status else ""
        return f"{self.api.label}{answered}: {self.detail}"


class Unavailable(CloudError):
    """No trustworthy answer: a timeout, a 5xx, a proxy's page. The request may have taken effect.

    `retry_after`, when not zero, is the number of seconds before which another call is pointless.
    """

    retry_after = 0.0

    @property
    def is_lone_404(self) -> bool:
        """Whether one path is missing. An error with a pause is one of a whole service that is away."""
        return self.status == 404 and not self.retry_after


class NotSent(Unavailable):
    """The request certainly had no effect, for instance because the connection was refused."""


class NoSuchService(NotSent):
    """The cloud's catalog does not offer this service."""


class Throttled(NotSent):
    """The cloud asked for a pause of `retry_after` seconds."""

    retry_after = 1.0


class CredentialsInvalid(CloudError):
    """The credentials cannot be read, or Keystone refuses them."""


class Refused(CloudError):
    """The service understood the request and did not carry it out."""


class Conflict(Refused):
    """The service answered 409: the request does not fit the state that an object is in."""


class Forbidden(Refused):
    """Policy does not let these credentials do this."""


class QuotaExceeded(Refused):
    """The project may not have more of something."""


class Unsupported(Refused):
    """This cloud cannot do what the request asks for."""


class Lacking(Unsupported):
    """The cloud lacks `feature`. `newest` is the last version that the service has, if that is known."""

    def __init__(self, feature: Feature, newest: str = "", *, status: int = 0, request_id: str = "") -> None:
        self.feature, self.newest = feature, newest
        super().__init__(feature.api, self.needed_by("This"), status=status, request_id=request_id)

    def __str__(self) -> str:
        return self.detail

    def needed_by(self, subject: str) -> str:
        profile, needs = profile_of(self.feature.api), f"{subject} needs {describe_feature(self.feature)}"
        if not self.newest:
            return f"{needs}, which the cloud lacks."
        said = f"{needs}, and the cloud's newest is {profile.dated(self.newest)}."
        if profile.oldest and version_order(self.newest) < version_order(profile.oldest):
            release = profile.release(profile.oldest)
            return (
                f"{said} The oldest {self.feature.api.project} that Hearth works with is that of {release}."
            )
        return said


class NotFound(Refused):
    """The service's own 404. It proves an object gone only if it `names` that object."""

    def names(self, object_id: str) -> bool:
        """Whether the service's sentence has this id in it."""
        return " ".join(object_id.split()) in self.detail  # as `classify` has made the sentence


_QUOTA = re.compile(r"quota|limit ?exceeded|exceeds? allowed|maximum number of", re.IGNORECASE)
_POLICY = re.compile(r"policy does ?n.t allow|disallowed by policy", re.IGNORECASE)
_RANGE = re.compile(r"minimum is (\d{1,4}\.\d{1,4}) and maximum is (\d{1,4}\.\d{1,4})", re.IGNORECASE)
_LONGEST_DETAIL = 600
_LONGEST_PAUSE = 300.0


def classify(api: Api, reply: Reply, microversion: str | None = None) -> CloudError:
    """The error that a reply with a status of 300 or more stands for."""
    request_id = reply.headers.get("x-openstack-request-id", "")
    if reply.status == 406 and microversion:
        return Lacking(Feature(api, microversion), stated_range(reply)[1], status=406, request_id=request_id)
    profile = profile_of(api)
    kind, detail = profile.fault(reply.body) if isinstance(reply.body, dict) else ("", "")
    about_an_object = (bool(detail) and kind != profile.no_such_path) or profile.own_header in reply.headers
    detail = " ".join((detail or without_markup(_words(reply.body))).split())
    # Cut between words, since a part of a secret that the cloud quotes would not be recognised.
    shown = detail if len(detail) <= _LONGEST_DETAIL else detail[:_LONGEST_DETAIL].rpartition(" ")[0] + "..."
    pause = reply.headers.get("retry-after", "")
    # Older rate limiters answer 413, as Cinder does for a quota. Only they ask for a pause.
    status = 429 if reply.status == 413 and pause.isdecimal() and float(pause) else reply.status
    error = _error_class(status, kind, detail, about_an_object)(
        api, shown or "an empty reply", status=reply.status, kind=kind, request_id=request_id
    )
    if isinstance(error, Throttled) and pause.isdecimal():
        error.retry_after = min(float(pause), _LONGEST_PAUSE)
    return error


def stated_range(refusal: Reply) -> tuple[str, str]:
    """The oldest and the newest microversion that a 406 names, or empty texts."""
    found = _RANGE.search(str(refusal.body)[:4000])
    return (found[1], found[2]) if found else ("", "")


def _words(body: Json | str | None) -> str:
    """Of a reply that is not in the service's own form."""
    return str((body.get("message") if isinstance(body, dict) else "") or body or "")[:4000]


def _error_class(status: int, kind: str, detail: str, about_an_object: bool) -> type[CloudError]:
    if status == 429:
        return Throttled
    if status == 501:
        return Unsupported
    if status >= 500 or status < 400 or status == 408:
        return Unavailable
    if status == 404:
        return NotFound if about_an_object else Unavailable
    if status == 401:
        return CredentialsInvalid
    if kind == "OverQuota" or (status in (403, 413) and _QUOTA.search(detail) and not _POLICY.search(detail)):
        return QuotaExceeded
    return {403: Forbidden, 409: Conflict}.get(status, Refused)


def without_markup(text: str) -> str:
    return re.sub(r"<[^>]*>", " ", text)
