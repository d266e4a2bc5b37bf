"""A simulated OpenStack, no friendlier than the real one: tests/sandbox/contract holds both alike.

`SimulatedCloud` is a pure request-to-reply core, so the same code serves the demo over HTTP and the
deterministic simulation in process. Each service's modules register their routes when they are imported.
`core/collection.py` serves a plain kind of object, in the dialect of its service.

It does four things that a production cloud does and the lab's drivers cannot, so no contract test covers
them: backups, retyping a volume, QoS rules on a network, and anti-affinity over several hosts. Some rarely
used fields, and any sort order but the default, are not simulated.
"""

from importlib import import_module

from hearth.cloud.wire import OPERATOR_APIS
from hearth.sandbox.openstack import quotas  # noqa: F401
from hearth.sandbox.openstack.cloud import SimulatedCloud
from hearth.sandbox.openstack.core.faults import Discovery, FaultEffect, Mishap
from hearth.sandbox.openstack.shells.http import serve_in_thread
from hearth.sandbox.openstack.shells.transport import SimulatedTransport

for _api in OPERATOR_APIS:
    import_module(f"{__name__}.{_api.project.lower()}")

__all__ = ["Discovery", "FaultEffect", "Mishap", "SimulatedCloud", "SimulatedTransport", "serve_in_thread"]
