"""An ML2 mechanism driver that binds every port and wires nothing."""

from typing import Any

from neutron.services.trunk.drivers import base as trunk
from neutron_lib import constants
from neutron_lib.api.definitions import portbindings
from neutron_lib.plugins.ml2 import api
from neutron_lib.services.qos import base as qos
from neutron_lib.services.qos.constants import VALID_RULE_TYPES


class _TrunkDriver(trunk.DriverBase):
    """The trunk plugin refuses to load without a driver."""

    is_loaded = True


class _QosDriver(qos.DriverBase):
    """Without one, no port can have a policy that has rules."""

    def is_rule_supported(self, _rule: Any) -> bool:
        return True


class BindEverything(api.MechanismDriver):
    """Report a port as bound and ACTIVE as soon as it is given a host."""

    connectivity = portbindings.CONNECTIVITY_L2

    def initialize(self) -> None:
        self._trunk = _TrunkDriver("lab", (portbindings.VIF_TYPE_OVS,), ("vlan",), can_trunk_bound_port=True)
        rules = {kind: {} for kind in VALID_RULE_TYPES}
        self._qos = _QosDriver("lab", (portbindings.VIF_TYPE_OVS,), (portbindings.VNIC_NORMAL,), rules)

    def bind_port(self, context: Any) -> None:
        context.set_binding(
            context.segments_to_bind[0][api.ID],
            portbindings.VIF_TYPE_OVS,
            {portbindings.CAP_PORT_FILTER: True},
            status=constants.PORT_STATUS_ACTIVE,
        )
