"""What all Stacks in one operator share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from hearth.cloud.guard import Guard
from hearth.cloud.traffic import Links
from hearth.kube.api import Kube
from hearth.kube.clouds import Clouds
from hearth.kube.events import Events
from hearth.kube.protection import Protection
from hearth.kube.references import References
from hearth.template.limits import Limits


@dataclass(frozen=True)
class Settings:
    """The flags of `hearth run`. Times are in seconds, and no `namespaces` means all."""

    listen: tuple[str, int] | None = None
    signal_listen: tuple[str, int] | None = None
    signal_url: str = ""
    namespaces: Sequence[str] = ()
    settle_time: float = 60.0
    resync: float = 600.0
    watch_timeout: int = 60
    guard: Guard = field(default_factory=Guard)
    limits: Limits = field(default_factory=Limits)


class Runtime:
    """`permit` runs last before each change to a cloud, and raises `Fenced` to forbid it."""

    def __init__(self, kube: Kube, settings: Settings, permit: Callable[[], None] = lambda: None) -> None:
        self.kube = kube
        self.settings = settings
        self.permit = permit
        self.clouds = Clouds(settings.guard, Links())
        self.references = References(kube)
        self.protection = Protection(kube)
        self.events = Events(kube)
        self.reported_orphans: set[str] = set()
