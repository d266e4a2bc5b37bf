"""How one operator is configured."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from hearth.kube.scope import ReplicaScope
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
    forbid_insecure_tls: bool = False
    artifact_guard: Guard | None = None
    limits: Limits = field(default_factory=Limits)
    service_credentials: Credentials | None = None

    @property
    def lease(self) -> str:
        return f"{self.lease_name}-{self.shard}" if self.shard else self.lease_name

    @property
    def scope(self) -> ReplicaScope:
        return ReplicaScope(self.shard, tuple(self.namespaces))
