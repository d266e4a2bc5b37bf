"""The services that all Stacks in one operator share, for one term of the Lease."""

from collections.abc import Callable

from hearth.cloud.traffic import CallObserver, Channels
from hearth.kube.client.api import Kube
from hearth.kube.ledgers.protection import Protection
from hearth.kube.objects.references import References
from hearth.kube.settings import Settings
from hearth.kube.sources.flux.artifacts import Artifacts
from hearth.kube.sources.flux.watch import SourceWatches
from hearth.kube.stacks.clouds import Clouds
from hearth.kube.stacks.neighbours import Neighbours
from hearth.kube.stacks.trusts import Trusts
from hearth.kube.status.events import EventQueue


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
        self.clouds = Clouds(
            settings.guard,
            Channels(observer=observer),
            forbid_insecure=settings.forbid_insecure_tls,
            permit=permit,
            kube=kube,
            service=settings.service_credentials,
        )
        self.trusts = Trusts(kube, self.clouds)
        self.references = References(kube, settings.limits)
        self.artifacts = Artifacts(settings.artifact_guard or settings.guard, settings.limits)
        self.source_watches = SourceWatches(self.references, cluster_wide=not settings.namespaces)
        self.protection = Protection(kube)
        self.neighbours = Neighbours(kube, settings.limits)
        self.events = EventQueue(kube)
        self.reported_orphans: set[str] = set()
