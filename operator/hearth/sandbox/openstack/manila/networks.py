"""Share networks and security services. A share server outlasts its shares, and has a port in Neutron."""

from dataclasses import replace
from functools import partial

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, World, checks
from hearth.sandbox.openstack.core.collection import serves
from hearth.sandbox.openstack.manila.dialect import DESCRIBED, TEXT, ManilaCollection
from hearth.sandbox.openstack.neutron.ports import PORTS


def _server_ports(world: World, network: Json) -> list[Json]:
    return world.ports.find("device_id", network["id"])


def _require_unused(call: ApiCall, networks: list[Json], changes: Json) -> None:
    if changes.keys() - DESCRIBED.keys() and any(_server_ports(call.world, each) for each in networks):
        raise Rejection(
            403, "It is used by share servers. Only 'name' and 'description' are available for update."
        )


class SecurityServices(ManilaCollection):
    path, singular, plural = "/security-services", "security_service", "security_services"
    label, stored_in = "Security service", "security_services"
    fields = {
        **DESCRIBED,
        **dict.fromkeys(("dns_ip", "server", "domain", "user", "password"), TEXT),
        "type": Field(checks.one_of("ldap", "kerberos", "active_directory"), REQUIRED),
    }

    def select(self, call: ApiCall, *parent_id: str) -> list[Json]:
        if network := call.param("share_network_id"):
            return [self.get(call, each) for each in SHARE_NETWORKS.get(call, network)["security_service_id"]]
        return super().select(call)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        _require_unused(
            call, SHARE_NETWORKS.table(call.world).find("security_service_id", row["id"]), changes
        )

    def release(self, call: ApiCall, row: Json) -> None:
        if SHARE_NETWORKS.table(call.world).count("security_service_id", row["id"]):
            raise Rejection(403, "Cannot delete security service. It is assigned to share network(s)")


class ShareNetworks(ManilaCollection):
    path, singular, plural = "/share-networks", "share_network", "share_networks"
    label, stored_in, quota = "Share network", "share_networks", "share_networks"
    not_found = "{label} {id} could not be found."
    indexed = ("name", "security_service_id")
    fields = {**DESCRIBED, "neutron_net_id": TEXT, "neutron_subnet_id": TEXT}

    def prepare(self, call: ApiCall, row: Json) -> None:
        if bool(row["neutron_net_id"]) != bool(row["neutron_subnet_id"]):
            raise Rejection(
                400, "Either both or neither of neutron_net_id and neutron_subnet_id must be given."
            )
        row["security_service_id"] = []

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = super().view(call, row) | dict.fromkeys(
            ("cidr", "ip_version", "network_type", "segmentation_id")
        )
        del shown["security_service_id"]
        if _server_ports(call.world, row) and (subnet := call.world.subnets.get(row["neutron_subnet_id"])):
            shown |= {"cidr": subnet["cidr"], "ip_version": subnet["ip_version"]}
        return shown

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        _require_unused(call, [row], changes)

    def release(self, call: ApiCall, row: Json) -> None:
        if count := vars(call.world)["shares"].count("share_network_id", row["id"]):
            raise Rejection(409, f"Can not delete share network {row['id']}, it has {count} share(s).")
        call.world.after(call.world.faults.timings.share_server, partial(self._stop_server, call, row))

    def start_server(self, call: ApiCall, row: Json) -> None:
        if not _server_ports(call.world, row):
            port = {
                "network_id": row["neutron_net_id"],
                "fixed_ips": [{"subnet_id": row["neutron_subnet_id"]}],
            }
            port |= {
                "device_id": row["id"],
                "device_owner": "manila:share",
                "security_groups": [],
            }
            PORTS.create(ApiCall(call.world, call.user, Api.NETWORK), port)

    def _stop_server(self, call: ApiCall, row: Json) -> None:
        for port in _server_ports(call.world, row):
            PORTS.delete(ApiCall(call.world, replace(call.user, admin=True), Api.NETWORK), port["id"])

    @serves("POST", "/*/action")
    def act(self, call: ApiCall, row_id: str) -> Reply:
        row, ((action, named),) = self.get(call, row_id), call.body.items()
        service = SECURITY_SERVICES.get(call, named["security_service_id"])
        _require_unused(call, [row], call.body)
        held = [SECURITY_SERVICES.get(call, each) for each in row["security_service_id"]]
        if action == "add_security_service":
            if any(each["type"] == service["type"] for each in held):
                raise Rejection(409, f"Security service with '{service['type']}' type already added.")
            held.append(service)
        elif service in held:
            held.remove(service)
        else:
            raise Rejection(
                400, "Failed to dissociate share network and security service: No association defined."
            )
        self.save(call.world, row, {"security_service_id": [each["id"] for each in held]})
        return self.show(call, row_id)


SECURITY_SERVICES, SHARE_NETWORKS = SecurityServices(), ShareNetworks()
