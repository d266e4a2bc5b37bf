"""What all Stacks in one operator share, for one term of the Lease."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from hearth.cloud.login.guard import Guard
from hearth.cloud.traffic import CallObserver, Channels
from hearth.kube.api import Kube
from hearth.kube.clouds import Clouds
from hearth.kube.events import Events
from hearth.kube.flux.artifacts import Artifacts
from hearth.kube.flux.watch import SourceWatches
from hearth.kube.leases import Scope
from hearth.kube.protection import Protection
from hearth.kube.references import References
from hearth.template.data.limits import Limits


@dataclass(frozen=True)
class Settings:
    """The flags of `hearth run`. Times are in seconds, and no `namespaces` means all."""

    listen: tuple[str, int] | None = None
    signal_listen: tuple[str, int] | None = None
    signal_url: str = ""
    signal_advertise: str = ""
    shard: str = ""
    lease_name: str = "hearth"
    lease_duration: int = 15
    namespaces: Sequence[str] = ()
    settle_time: float = 60.0
    resync: float = 600.0
    watch_timeout: int = 60
    guard: Guard = field(default_factory=Guard)
    artifact_guard: Guard | None = None
    limits: Limits = field(default_factory=Limits)

    @property
    def lease(self) -> str:
        return f"{self.lease_name}-{self.shard}" if self.shard else self.lease_name

    @property
    def scope(self) -> Scope:
        return Scope(self.shard, tuple(self.namespaces))


class Runtime:
    """`permit` runs last before each change to a cloud, and raises `Fenced` to forbid it."""

    def __init__(
        self,
        kube: Kube,
        settings: Settings,
        permit: Callable[[], None] = lambda: None,
        observer: CallObserver | None = None,
    ) -> None:
        self.kube = kube
        self.settings = settings
        self.permit = permit
        self.clouds = Clouds(settings.guard, Channels(observer=observer), permit)
        self.references = References(kube, settings.limits)
        self.artifacts = Artifacts(settings.artifact_guard or settings.guard, settings.limits)
        self.source_watches = SourceWatches(self.references, cluster_wide=not settings.namespaces)
        self.protection = Protection(kube)
        self.events = Events(kube)
        self.reported_orphans: set[str] = set()
