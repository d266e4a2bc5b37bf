from hearth.cloud.errors import QuotaExceeded
from tests.sandbox.contract.project import MISSING, has, unique


def test_a_network_takes_only_known_fields_that_policy_allows(project):
    for status, fields in (
        (400, {"colour": "red"}),
        (400, {"tags": []}),
        (400, {"id": MISSING}),
        (400, {"name": None}),
        (400, {"name": " padded "}),
        (400, {"vlan_transparent": True}),
        (400, {"description": "x" * 256}),
        (400, {"mtu": 9000}),
        (400, {"project_id": "0" * 32}),
        (403, {"shared": True}),
        (403, {"router:external": True}),
        (403, {"provider:network_type": "vxlan"}),
        (404, {"qos_policy_id": MISSING}),
    ):
        project.neutron.answers(status, "POST", "/networks", {"network": fields})
    network = project.network(shared=False)
    has(network, name="", description="", status="ACTIVE", mtu=1450, port_security_enabled=True, tags=[])
    assert "provider:network_type" not in network
    project.neutron.answers(400, "PUT", network["path"], {"network": {"status": "DOWN"}})
    project.neutron.answers(403, "DELETE", f"/networks/{project.public}", kind="PolicyNotAuthorized")


def test_lists_filter_on_whole_values_and_come_in_pages(project):
    neutron, marker = project.neutron, unique()
    ids = sorted(project.network(description=f"mine {marker}")["id"] for _ in range(2))
    assert neutron.ids("/networks", description=f"MINE {marker}") == ids
    assert neutron.ids("/networks", description=marker) == []
    assert neutron.ids("/networks", id=[ids[0], MISSING]) == ids[:1]
    assert neutron.answers(200, "PUT", f"/networks/{ids[1]}/tags", {"tags": [marker]}) == [marker]
    assert neutron.ids("/networks", tags=marker) == ids[1:]
    first = neutron.call("GET", "/networks", query={"id": ids, "limit": 1, "fields": "id"}).body
    assert first["networks"] == [{"id": ids[0]}]
    assert f"marker={ids[0]}" in next(
        link["href"] for link in first["networks_links"] if link["rel"] == "next"
    )
    assert neutron.ids("/networks", id=ids, limit=1, marker=ids[0]) == ids[1:]
    neutron.answers(400, "GET", "/networks", query={"colour": "red"})
    neutron.answers(414, "GET", "/networks", query={"id": [MISSING] * 250})


def test_a_bulk_create_makes_all_or_nothing(project):
    name = unique()
    project.neutron.answers(400, "POST", "/networks", {"networks": [{"name": name}, {"mtu": 9000}]})
    assert project.neutron.ids("/networks", name=name) == []
    project.neutron.answers(400, "POST", "/routers", {"routers": [{}, {}]})


def test_a_subnet_is_completed_and_checked(project):
    subnet = project.subnet("10.1.0.5/24")
    pool = {"start": "10.1.0.2", "end": "10.1.0.254"}
    has(subnet, cidr="10.1.0.0/24", gateway_ip="10.1.0.1", allocation_pools=[pool], enable_dhcp=True)
    base = {"network_id": subnet["network_id"], "ip_version": 4, "cidr": "10.2.0.0/24"}
    wide = {"start": "10.2.0.1", "end": "10.2.0.9"}
    for status, kind, fields in (
        (400, "InvalidInput", {"cidr": "10.1.0.0/25"}),
        (400, "InvalidInput", {"ip_version": 6}),
        (400, "InvalidInput", {"cidr": "224.0.0.0/24"}),
        (400, "HTTPBadRequest", {"host_routes": [{"destination": "10.9.0.5/24", "nexthop": "10.2.0.9"}]}),
        (400, "InvalidInput", {"ipv6_address_mode": "slaac"}),
        (400, "OutOfBoundsAllocationPool", {"allocation_pools": [pool]}),
        (409, "GatewayConflictWithAllocationPools", {"allocation_pools": [wide]}),
        (404, "NetworkNotFound", {"network_id": MISSING}),
        (403, "PolicyNotAuthorized", {"network_id": project.public}),
    ):
        project.neutron.answers(status, "POST", "/subnets", {"subnet": base | fields}, kind=kind)
    project.neutron.answers(400, "PUT", subnet["path"], {"subnet": {"cidr": "10.3.0.0/24"}})
    bare = project.subnet("10.2.0.0/24", subnet["network_id"], gateway_ip=None)
    has(bare, gateway_ip=None, allocation_pools=[{"start": "10.2.0.1", "end": "10.2.0.254"}])
    assert project.neutron.ids("/ports", network_id=subnet["network_id"]) == []


def test_of_a_subnets_lists_only_the_name_servers_keep_their_order(project):
    lists = {
        "host_routes": [{"destination": f"10.{n}.0.0/24", "nexthop": "10.1.0.9"} for n in (9, 8)],
        "allocation_pools": [{"start": f"10.1.0.{n}0", "end": f"10.1.0.{n}5"} for n in (9, 8)],
    }
    servers = ["10.1.0.9", "10.1.0.8"]
    subnet = project.subnet(**lists, dns_nameservers=servers, ipv6_address_mode=None)
    has(subnet, dns_nameservers=servers, host_routes=lists["host_routes"][::-1])
    # Neutron orders pools by their random ids.
    assert subnet["allocation_pools"] in (lists["allocation_pools"], lists["allocation_pools"][::-1])


def test_a_port_gets_an_address_of_each_version_until_they_run_out(project):
    neutron, network = project.neutron, project.subnet("10.1.0.0/30")["network_id"]
    project.subnet("fd00:1::/64", network, ipv6_address_mode="slaac", ipv6_ra_mode="slaac")
    port = project.port(network, mac_address="fa:16:3e:b5:fd:96", tags=["lost"])
    assert sorted(ip["ip_address"] for ip in port["fixed_ips"]) == ["10.1.0.2", "fd00:1::f816:3eff:feb5:fd96"]
    default = neutron.ids("/security-groups", name="default", project_id=project.cloud.project_id)
    has(neutron.get(port["path"]), status="DOWN", tags=[], security_groups=default)
    for status, kind, fields in (
        (409, "IpAddressGenerationFailure", {}),
        (409, "IpAddressAlreadyAllocated", {"fixed_ips": [{"ip_address": "10.1.0.2"}]}),
        (400, "InvalidIpForNetwork", {"fixed_ips": [{"ip_address": "10.9.0.2"}]}),
        (409, "MacAddressInUse", {"mac_address": port["mac_address"], "fixed_ips": []}),
        (403, "PolicyNotAuthorized", {"network_id": project.public}),
        (403, "PolicyNotAuthorized", {"binding:profile": {}}),
    ):
        neutron.answers(status, "POST", "/ports", {"port": {"network_id": network} | fields}, kind=kind)
    neutron.answers(200, "PUT", port["path"], {"port": {"fixed_ips": []}})
    assert "10.1.0.2" in [ip["ip_address"] for ip in project.port(network)["fixed_ips"]]


def test_a_ports_lists_are_completed_and_merged(project):
    options = [{"opt_name": "mtu", "opt_value": "1400"}]
    port = project.port(allowed_address_pairs=[{"ip_address": "10.9.0.0/24"}], extra_dhcp_opts=options)
    has(port, allowed_address_pairs=[{"ip_address": "10.9.0.0/24", "mac_address": port["mac_address"]}])
    kept = project.neutron.answers(200, "PUT", port["path"], {"port": {"extra_dhcp_opts": []}})
    has(kept, extra_dhcp_opts=[options[0] | {"ip_version": 4}])
    removal = {"extra_dhcp_opts": [{"opt_name": "mtu", "opt_value": None}], "allowed_address_pairs": []}
    has(project.neutron.answers(200, "PUT", port["path"], {"port": removal}), extra_dhcp_opts=[])
    insecure = {"port": {"port_security_enabled": False}}
    project.neutron.answers(409, "PUT", port["path"], insecure, kind="PortSecurityPortHasSecurityGroup")
    project.neutron.answers(403, "PUT", port["path"], {"port": {"mac_address": "fa:16:3e:00:00:01"}})


def test_a_port_holds_its_subnet_and_network_and_a_network_takes_its_subnets(project):
    neutron, subnet = project.neutron, project.subnet()
    network, port = f"/networks/{subnet['network_id']}", project.port(subnet["network_id"])
    assert neutron.ids("/ports", fixed_ips=f"subnet_id={subnet['id']}") == [port["id"]]
    assert port["id"] not in neutron.answers(409, "DELETE", subnet["path"], kind="SubnetInUse").detail
    assert port["id"] in neutron.answers(409, "DELETE", network, kind="NetworkInUse").detail
    neutron.answers(204, "DELETE", port["path"])
    neutron.answers(204, "DELETE", network)
    neutron.answers(404, "GET", subnet["path"])


def test_a_port_that_names_a_server_cannot_be_deleted_until_that_is_cleared(project):
    port = project.port(device_id=MISSING, device_owner="compute:nova")
    project.neutron.answers(403, "DELETE", port["path"], kind="PolicyNotAuthorized")
    project.neutron.answers(200, "PUT", port["path"], {"port": {"device_id": "", "device_owner": ""}})
    project.neutron.answers(204, "DELETE", port["path"])


def test_each_service_has_its_own_status_for_an_exceeded_quota(project):
    owner, server = project.cloud.project_id, project.server_fields()
    for service, quotas, limit, status, path, body in (
        (project.neutron, "quotas", {"quota": {"router": 0, "force": True}}, 409, "/routers", {"router": {}}),
        (
            project.nova,
            "os-quota-sets",
            {"quota_set": {"cores": 0, "force": True}},
            403,
            "/servers",
            {"server": server},
        ),
        (
            project.cinder,
            "os-quota-sets",
            {"quota_set": {"volumes": 0}},
            413,
            "/volumes",
            {"volume": {"size": 1}},
        ),
    ):
        project.callback(service.admin.call, "DELETE", f"/{quotas}/{owner}")
        service.admin.answers(200, "PUT", f"/{quotas}/{owner}", limit)
        assert isinstance(service.answers(status, "POST", path, body), QuotaExceeded)
