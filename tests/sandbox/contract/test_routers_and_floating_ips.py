from tests.sandbox.contract.project import has


def interface(project, router, verb, status, kind=None, **named):
    path = f"{router['path']}/{verb}_router_interface"
    if verb == "add":
        project.callback(project.neutron.call, "PUT", f"{router['path']}/remove_router_interface", named)
    return project.neutron.answers(status, "PUT", path, named, kind=kind)


def test_floating_ips_and_routes_hold_the_path_through_a_router(project):
    neutron, subnet = project.neutron, project.subnet()
    port, gateway = project.port(subnet["network_id"]), {"network_id": project.public}
    router = neutron.make("/routers", "router", external_gateway_info=gateway)
    has(router["external_gateway_info"], enable_snat=True)
    wanted = {"floating_network_id": project.public, "port_id": port["id"]}
    body = {"floatingip": wanted}
    neutron.answers(404, "POST", "/floatingips", body, kind="ExternalGatewayForFloatingIPNotFound")

    link = interface(project, router, "add", 200, subnet_id=subnet["id"])
    interface(project, router, "add", 400, subnet_id=subnet["id"])
    assert neutron.ids("/ports", device_id=router["id"]) == [link["port_id"]]
    floating = neutron.make("/floatingips", "floatingip", **wanted)
    has(floating, router_id=router["id"], fixed_ip_address=port["fixed_ips"][0]["ip_address"])
    assert neutron.ids("/ports", device_id=floating["id"]) == []
    neutron.answers(409, "POST", "/floatingips", body, kind="FloatingIPPortAlreadyAssociated")
    neutron.answers(400, "PUT", port["path"], {"port": {"fixed_ips": []}})
    neutron.answers(409, "DELETE", f"/ports/{link['port_id']}", kind="ServicePortInUse")
    assert link["port_id"] in neutron.answers(409, "DELETE", router["path"], kind="RouterInUse").detail
    neutron.answers(409, "PUT", router["path"], {"router": {"external_gateway_info": {}}})
    interface(project, router, "remove", 409, "RouterInterfaceInUseByFloatingIP", subnet_id=subnet["id"])

    neutron.answers(204, "DELETE", port["path"])
    has(neutron.get(floating["path"]), port_id=None, fixed_ip_address=None, router_id=None)
    route = {"destination": "10.7.0.0/16", "nexthop": "10.1.0.9"}
    stray = {"router": {"routes": [route | {"nexthop": "10.8.0.9"}]}}
    neutron.answers(400, "PUT", router["path"], stray, kind="InvalidRoutes")
    routes = {"router": {"routes": [route]}}
    for _ in range(2):
        has(neutron.answers(200, "PUT", f"{router['path']}/add_extraroutes", routes), routes=[route])
    interface(project, router, "remove", 409, "RouterInterfaceInUseByRoute", subnet_id=subnet["id"])
    has(neutron.answers(200, "PUT", f"{router['path']}/remove_extraroutes", routes), routes=[])
    interface(project, router, "remove", 200, subnet_id=subnet["id"])
    interface(project, router, "remove", 404, "RouterInterfaceNotFoundForSubnet", subnet_id=subnet["id"])


def test_removing_an_interface_deletes_even_a_supplied_port(project):
    port, router = project.port(), project.neutron.make("/routers", "router")
    interface(project, router, "add", 200, port_id=port["id"])
    interface(project, router, "add", 409, "PortInUse", port_id=port["id"])
    interface(project, router, "remove", 200, port_id=port["id"])
    project.neutron.answers(404, "GET", port["path"])
    interface(project, router, "remove", 404, "RouterInterfaceNotFound", port_id=port["id"])


def test_ipv6_subnets_of_one_network_share_an_interface_port(project):
    first = project.subnet("fd00:1::/64")
    second, router = (
        project.subnet("fd00:2::/64", first["network_id"]),
        project.neutron.make("/routers", "router"),
    )
    (port,) = {interface(project, router, "add", 200, subnet_id=s["id"])["port_id"] for s in (first, second)}
    interface(project, router, "remove", 200, subnet_id=first["id"])
    assert [ip["subnet_id"] for ip in project.neutron.get(f"/ports/{port}")["fixed_ips"]] == [second["id"]]


def test_what_only_an_admin_may_ask_of_gateways_and_floating_ips(project):
    neutron, public = project.neutron, project.public
    for status, fields in (
        (403, {"external_gateway_info": {"network_id": public, "enable_snat": False}}),
        (403, {"distributed": True}),
        (400, {"external_gateway_info": {"network_id": project.private}}),
        (400, {"routes": []}),
    ):
        neutron.answers(status, "POST", "/routers", {"router": fields})
    chosen = {"floating_network_id": public, "floating_ip_address": "198.18.15.200"}
    neutron.answers(403, "POST", "/floatingips", {"floatingip": chosen})
    neutron.answers(400, "POST", "/floatingips", {"floatingip": {"floating_network_id": project.private}})
