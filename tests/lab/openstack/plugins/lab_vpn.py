"""A VPN driver that opens no tunnel."""

from typing import Any

from neutron_vpnaas.services.vpn.service_drivers.base_ipsec import BaseIPsecVPNDriver

ACTIVE = {"status": "ACTIVE", "updated_pending_status": True}


class AlwaysUp(BaseIPsecVPNDriver):
    """Play the agent too, and report each service and connection as ACTIVE once it is made."""

    def create_rpc_conn(self) -> None:
        self.agent_rpc = self

    def vpnservice_updated(self, *_: object) -> None:
        """There is nothing to set up."""

    def create_vpnservice(self, context: Any, service: dict[str, Any]) -> None:
        super().create_vpnservice(context, service)
        self._report(context, service["id"], {})

    def create_ipsec_site_connection(self, context: Any, connection: dict[str, Any]) -> None:
        self._report(context, connection["vpnservice_id"], {connection["id"]: ACTIVE})

    def _report(self, context: Any, service: str, connections: dict[str, object]) -> None:
        report = {"id": service, "ipsec_site_connections": connections, **ACTIVE}
        self.service_plugin.update_status_by_agent(context, [report])
