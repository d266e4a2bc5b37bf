from tests.sandbox.contract.project import MISSING, has, unique


def test_a_load_balancer_takes_one_change_at_a_time_and_goes_only_by_cascade(project):
    octavia, subnet, tag = project.octavia, project.subnet(), unique()
    octavia.answers(400, "POST", "/lbaas/loadbalancers", {"loadbalancer": {}})
    octavia.answers(400, "POST", "/lbaas/loadbalancers", {"loadbalancer": {"vip_subnet_id": MISSING}})
    balancer = octavia.make("/lbaas/loadbalancers", "loadbalancer", vip_subnet_id=subnet["id"], tags=[tag])
    has(balancer, provisioning_status="PENDING_CREATE", vip_network_id=subnet["network_id"])
    assert octavia.ids("/lbaas/loadbalancers", tags=tag) == [balancer["id"]]
    octavia.other.answers(403, "GET", balancer["path"])
    vip = f"/ports/{balancer['vip_port_id']}"
    has(project.neutron.get(vip), device_id=f"lb-{balancer['id']}", device_owner="Octavia")
    project.neutron.answers(409, "DELETE", subnet["path"], kind="SubnetInUse")

    def change(status, method, path, body=None):
        octavia.reaches(balancer["path"], "ACTIVE")
        return octavia.answers(status, method, f"/lbaas/{path}", body)

    fields = {"loadbalancer_id": balancer["id"], "protocol": "HTTP", "protocol_port": 80}
    change(400, "POST", "listeners", {"listener": fields | {"colour": "red"}})
    listener = change(201, "POST", "listeners", {"listener": fields})
    has(
        listener,
        provisioning_status="PENDING_CREATE",
        connection_limit=-1,
        loadbalancers=[{"id": balancer["id"]}],
    )
    change(409, "POST", "listeners", {"listener": fields | {"protocol": "TCP"}})
    change(400, "PUT", f"listeners/{listener['id']}", {"listener": {"protocol_port": 81}})

    fields = {"listener_id": listener["id"], "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
    change(400, "POST", "pools", {"pool": fields | {"protocol": "TCP"}})
    pool = change(201, "POST", "pools", {"pool": fields})["id"]
    change(409, "POST", "pools", {"pool": fields})
    member = {"address": "10.1.0.5", "protocol_port": 80}
    change(400, "POST", f"pools/{pool}/members", {"member": member | {"description": "x"}})
    has(
        change(201, "POST", f"pools/{pool}/members", {"member": member}),
        weight=1,
        operating_status="NO_MONITOR",
    )
    change(409, "POST", f"pools/{pool}/members", {"member": member})
    monitor = {"pool_id": pool, "type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 3}
    change(400, "POST", "healthmonitors", {"healthmonitor": monitor | {"type": "TCP", "url_path": "/"}})
    change(400, "POST", "healthmonitors", {"healthmonitor": monitor | {"type": "UDP-CONNECT"}})
    has(change(201, "POST", "healthmonitors", {"healthmonitor": monitor}), url_path="/", expected_codes="200")
    change(409, "POST", "healthmonitors", {"healthmonitor": monitor})

    fields = {"listener_id": listener["id"], "action": "REDIRECT_TO_POOL", "redirect_pool_id": pool}
    policy = change(201, "POST", "l7policies", {"l7policy": fields})
    has(policy, position=1, rules=[])
    rule = {"type": "HEADER", "compare_type": "EQUAL_TO", "value": "a"}
    change(400, "POST", f"l7policies/{policy['id']}/rules", {"rule": rule})
    has(change(201, "POST", f"l7policies/{policy['id']}/rules", {"rule": rule | {"key": "b"}}), invert=False)
    assert policy["id"] in change(409, "DELETE", f"pools/{pool}").detail
    change(204, "DELETE", f"listeners/{listener['id']}")
    change(404, "GET", f"l7policies/{policy['id']}")
    has(change(200, "GET", f"pools/{pool}"), listeners=[])

    change(400, "DELETE", f"loadbalancers/{balancer['id']}")
    octavia.answers(204, "DELETE", balancer["path"], query={"cascade": "true"})
    octavia.goes(balancer["path"])
    octavia.answers(404, "GET", f"/lbaas/pools/{pool}")
    project.neutron.goes(vip)
