"""Everything that can be made to go wrong, or slow, in the simulated cloud."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from fnmatch import fnmatchcase
from typing import Any, Self

from hearth.cloud.wire import Api, Request


class ServiceDown(Exception):
    """Nothing listens: the request had no effect."""


class ReplyLost(Exception):
    """No reply came. The request may have taken effect, or may still do so."""


@dataclass(slots=True)
class Timings:
    """Seconds that each transition takes. A change applies to transitions that start after it."""

    server_build: float = 0.3
    server_delete: float = 0.2
    server_shown_deleted: float = 0.0
    server_change: float = 0.2
    attach: float = 0.1
    detach: float = 0.1
    unplug: float = 0.0
    """On top of `detach`, for a guest that is slow to give up a NIC."""
    volume_create: float = 0.2
    volume_delete: float = 0.2
    volume_change: float = 0.1
    snapshot: float = 0.1
    backup: float = 0.2
    image_import: float = 0.2
    load_balancer: float = 0.2
    dns: float = 0.2
    order: float = 0.1
    share: float = 0.2
    share_server: float = 0.3
    token: float = 3600.0


class Mishap(StrEnum):
    """A failure behind the API, after the request was accepted."""

    SERVER_BUILD_ERROR = auto()
    SERVER_DELETE_ERROR = auto()
    SERVER_REBUILD_ERROR = auto()
    RESIZE_FINDS_NO_HOST = auto()
    PORTS_STAY_BOUND = auto()
    ATTACH_FAILS = auto()
    DETACH_FAILS = auto()
    VOLUME_CREATE_ERROR = auto()
    VOLUME_ERROR_DELETING = auto()
    VOLUME_BUSY = auto()
    VOLUME_ERROR_EXTENDING = auto()
    RETYPE_FAILS = auto()
    SNAPSHOT_CREATE_ERROR = auto()
    SNAPSHOT_BUSY = auto()
    BACKUP_ERROR = auto()
    IMAGE_IMPORT_FAILS = auto()
    LOAD_BALANCER_ERROR = auto()
    ZONE_ERROR = auto()
    ORDER_FAILS = auto()
    SHARE_CREATE_ERROR = auto()
    SHARE_ERROR_DELETING = auto()
    ACCESS_RULE_ERROR = auto()


class Discovery(StrEnum):
    """How the cloud's version documents and its list of extensions relate to what it can do."""

    TRUE = auto()
    FORBIDDEN = auto()
    UNDERSTATED = auto()
    OVERSTATED = auto()


class FaultEffect(StrEnum):
    """What a rule does to a request."""

    ERROR_BEFORE = auto()
    ERROR_AFTER = auto()
    THROTTLE = auto()
    PROXY_404 = auto()
    FORBID = auto()
    DROP_REQUEST = auto()
    DROP_REPLY = auto()
    LAND_LATE = auto()
    HOLD_REQUEST = auto()
    HOLD_REPLY = auto()


@dataclass(eq=False, slots=True)
class Rule:
    """Applies `effect` to the next `times` matching requests, or with None until it is released.

    `path` is a glob, and `action` a top-level key of the body, such as `forceDelete`. `seconds` is the
    Retry-After of THROTTLE and the delay of LAND_LATE. `hits` counts the requests caught so far.
    """

    effect: FaultEffect
    api: Api | None = None
    method: str | None = None
    path: str = "*"
    times: int | None = 1
    status: int = 503
    seconds: float = 1.0
    action: str | None = None
    user: str | None = None
    hits: int = 0
    released: bool = False
    held: list[Callable[[], None]] = field(default_factory=list)

    @property
    def spent(self) -> bool:
        return self.released or (self.times is not None and self.hits >= self.times)

    def matches(self, request: Request, user: str) -> bool:
        return (
            not self.spent
            and self.api in (None, request.api)
            and self.method in (None, request.method)
            and self.user in (None, user)
            and fnmatchcase(request.path, self.path)
            and (self.action is None or (isinstance(request.body, dict) and self.action in request.body))
        )

    def hold(self, resume: Callable[[], None]) -> None:
        self.held.append(resume)
        if self.released:  # By another thread, since the request matched.
            self.release()

    def release(self) -> None:
        """End the rule, and let what it holds go on."""
        self.released = True
        while self.held:
            try:
                resume = self.held.pop(0)
            except IndexError:
                return
            resume()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


class Faults:
    """The switches. `seen` counts each effect and mishap that has struck.

    `quotas` limits every project, by the services' own names: `network`, `port`, `floatingip`,
    `instances`, `cores`, `volumes`, `gigabytes`, `load_balancer` and so on. `absent` services are missing
    from the catalog. `newest` caps a service's version, and Neutron lacks the `absent_extensions`.
    """

    def __init__(self, catch_up: Callable[[], None]) -> None:
        self.timings = Timings()
        self.quotas: dict[str, int] = {}
        self.page_cap: int | None = None
        self.soft_delete = False
        self.zones = ["nova"]  # the first is the default of Nova and of Cinder
        self.volume_zones: list[str] | None = None  # Cinder's, if they are not Nova's
        self.schedule_zone: str | None = None  # where Nova puts a server that names no zone
        self.cross_az_attach = True
        self.zone_fallback = False
        self.backup_service = True
        self.converts_images = False
        self.cell_down = False
        self.absent: set[Api] = set()
        self.newest: dict[Api, str] = {}
        self.absent_extensions: set[str] = set()
        self.discovery = Discovery.TRUE
        self.seen: Counter[str] = Counter()
        self.watchers: list[Callable[[], None]] = []
        self.provider_stopped = False
        self.postponed: list[Callable[[], None]] = []
        self._catch_up = catch_up
        self._down: set[Api] = set()
        self._rules: list[Rule] = []
        self._mishaps: dict[Mishap, int | None] = {}

    def stop(self, api: Api) -> None:
        """Kill a service's API. What it had already accepted goes on."""
        self._set_down(self._down | {api})

    def start(self, api: Api) -> None:
        self._set_down(self._down - {api})

    def is_down(self, api: Api) -> bool:
        return api in self._down

    def stop_provider(self) -> None:
        """Keep load balancers PENDING until `start_provider`."""
        self._catch_up()
        self.provider_stopped = True

    def start_provider(self) -> None:
        self._catch_up()
        self.provider_stopped = False
        self._catch_up()

    def expect(self, mishap: Mishap, times: int | None = 1) -> None:
        """Strike the next `times` operations that the mishap can strike: all with None, none with 0."""
        self._mishaps[mishap] = times

    def strikes(self, mishap: Mishap) -> bool:
        left = self._mishaps.get(mishap, 0)
        if left == 0:
            return False
        self._mishaps[mishap] = None if left is None else left - 1
        self.seen[mishap] += 1
        return True

    def on(
        self,
        effect: FaultEffect,
        api: Api | None = None,
        method: str | None = None,
        path: str = "*",
        **options: Any,
    ) -> Rule:
        """Add a `Rule`, whose other fields are the options. The oldest one that matches is applied."""
        rule = Rule(effect, api, method, path, **options)
        self._rules = [*(old for old in self._rules if not old.spent or old.held), rule]
        return rule

    def forbid(self, api: Api, method: str, path: str, *, action: str | None = None) -> Rule:
        """Have policy refuse these requests to all but admins, until the rule is released."""
        return self.on(FaultEffect.FORBID, api, method, path, times=None, action=action)

    def take(self, request: Request, user: str, *, admin: bool, can_hold: bool) -> Rule | None:
        """Spend the rule that applies to this request."""
        for rule in self._rules:
            if rule.effect is FaultEffect.FORBID and admin:
                continue
            if rule.effect in (FaultEffect.HOLD_REQUEST, FaultEffect.HOLD_REPLY) and not can_hold:
                continue
            if rule.matches(request, user):
                rule.hits += 1
                self.seen[rule.effect] += 1
                return rule
        return None

    def heal(self) -> None:
        """End all outages, rules, mishaps and quotas. Objects in an error state stay in it."""
        self._set_down(set())
        self._mishaps.clear()
        self.cell_down = False
        self.quotas.clear()
        self.start_provider()
        rules, self._rules = self._rules, []
        for rule in rules:
            rule.release()

    def _set_down(self, down: set[Api]) -> None:
        self._catch_up()
        self._down = down
        for watcher in list(self.watchers):
            watcher()
