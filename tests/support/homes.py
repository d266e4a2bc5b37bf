"""A Stack's place in a cluster, for engines that run without one."""

from dataclasses import dataclass, field

from hearth.cloud.markers import stack_digest
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.operations.recovering import foresee_match
from hearth.engine.recovery.outcome import Finding
from tests.support.stacks import Stack


@dataclass
class Home:
    namespace: str = "team"
    name: str = "test"
    others: list = field(default_factory=list)
    """The cluster's other Stacks."""

    @property
    def digest(self):
        return stack_digest(self.namespace, self.name)

    async def user_of(self, ledger_id):
        return next((other.name for other in self.others if other.ledger.head.id == ledger_id), "")

    async def held_elsewhere(self, identity):
        return {record.physical_id for other in self.others for record in other.ledger}


async def assert_recoverable(stack):
    """`hearth recover` would find each object of this complete Stack as it is. This only reads."""
    match = await foresee_match({}, stack.ledger.head.id, stack.host, stack.goal)
    # A part that has passed to another key keeps its first path, which a recovery does not know.
    parts = {record.physical_id: record.path for record in stack.ledger if record.owner}
    found = {parts.get(line.id, line.path): (line.id, line.differs) for line in match.of(Finding.MATCHED)}
    own = (record for record in stack.ledger if record.in_cloud and not record.external)
    expected = {record.path: record.physical_id for record in own if record.physical_id}
    assert match.of(Finding.MISSING, Finding.AMBIGUOUS, Finding.OLD_COPY, Finding.UNPLACED) == []
    assert {path: differs for path, (_, differs) in found.items()} == dict.fromkeys(expected, ())
    # A type without a marker may draw its id.
    marked = (path for path in expected if stack.record(path).declared.carries_marker)
    assert [path for path in marked if found[path][0] != expected[path]] == []


class Resident(Stack):
    """A Stack in the project of a scene's. With `namespace=None` its markers tell nothing, as 0.1.0's."""

    def __init__(self, scenes, name="test", namespace="team", others=(), ledger=""):
        self._recovered, host = ledger, scenes.host
        fields = {
            name: getattr(host, name) for name in ("now", "random", "offload", "settle_time", "signal_url")
        }
        home = namespace and Home(namespace, name, list(others))
        super().__init__(scenes.transport, name, scenes.timeout, home=home, **fields)

    def _start(self, ledger):
        if not self.store.chunks and self.host.home:
            ledger.close()
            ledger = Ledger.new(self.store, self.host.random, prefix=self._recovered or self.host.home.digest)
            ledger.head.recovering = bool(self._recovered)
        super()._start(ledger)

    async def lose(self):
        """The cluster goes. Returns the ledger's id."""
        await self._halt()
        return self.ledger.head.id

    def successor(self, ledger="", **options):
        """A Stack of this name in a new cluster, which is asked to recover `ledger` if that is given."""
        return Resident(self, **{"name": self.name, "ledger": ledger} | options)

    async def match(self, ledger, template, **options):
        """What `hearth recover` shows, by path. Of several copies, it is the one to keep."""
        found = await foresee_match({}, ledger, self.host, self.goal_for(template, **options))
        return {line.path: line for line in reversed(found.lines)}

    def share_logins_with(self, other):
        """As in one operator."""
        self._links = other._links


def lose_cluster(tenant, operator):
    """The namespace's Stacks and ledgers go, and the cloud hears nothing of it."""
    with operator.frozen():
        for stack in tenant.list("stacks"):
            tenant.patch("stacks", stack["metadata"]["name"], {"metadata": {"finalizers": None}})
        tenant.clear()
