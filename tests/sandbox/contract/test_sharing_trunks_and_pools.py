from tests.sandbox.contract.project import has, unique


def test_a_shared_network_is_held_by_the_other_projects_port(project):
    neutron, network = project.neutron, project.subnet()["network_id"]
    grant = {"object_type": "network", "object_id": network, "action": "access_as_shared"}
    neutron.answers(403, "POST", "/rbac-policies", {"rbac_policy": grant | {"target_tenant": "*"}})
    neutron.answers(400, "POST", "/rbac-policies", {"rbac_policy": grant | {"target_tenant": "a-name"}})
    grant["target_tenant"] = project.cloud.other.project_id
    policy = neutron.make("/rbac-policies", "rbac_policy", **grant)
    neutron.answers(409, "POST", "/rbac-policies", {"rbac_policy": grant}, kind="DuplicateRbacPolicy")
    neutron.answers(400, "POST", "/rbac-policies", {"rbac_policy": grant | {"description": "x"}})
    has(neutron.other.get(f"/networks/{network}"), shared=True)
    neutron.other.answers(403, "DELETE", f"/networks/{network}")
    chosen = {"network_id": network, "fixed_ips": [{"ip_address": "10.1.0.9"}]}
    neutron.other.answers(403, "POST", "/ports", {"port": chosen})

    port = neutron.other.make("/ports", "port", network_id=network)
    assert neutron.ids("/ports", network_id=network) == [port["id"]]
    neutron.answers(409, "DELETE", policy["path"], kind="RbacPolicyInUse")
    neutron.answers(204, "DELETE", port["path"])
    neutron.answers(204, "DELETE", f"/networks/{network}")
    neutron.answers(404, "GET", policy["path"])


def test_another_projects_subnet_makes_a_network_delete_fail_after_taking_its_own(project):
    neutron, own = project.neutron, project.subnet()
    network = own["network_id"]
    foreign = neutron.admin.make("/subnets", "subnet", network_id=network, cidr="10.2.0.0/24", ip_version=4)
    assert neutron.ids("/subnets", network_id=network) == [own["id"]]
    neutron.answers(500, "DELETE", f"/networks/{network}")
    has(neutron.get(f"/networks/{network}"), subnets=[foreign["id"]])


def test_a_trunk_holds_its_parent_and_subports(project):
    neutron, parent, child = project.neutron, project.port(), project.port()
    trunk = neutron.make("/trunks", "trunk", port_id=parent["id"])
    subs = {"sub_ports": [{"port_id": child["id"], "segmentation_type": "vlan", "segmentation_id": 7}]}
    has(neutron.answers(200, "PUT", f"{trunk['path']}/add_subports", subs), **subs)
    neutron.answers(409, "PUT", f"{trunk['path']}/add_subports", subs)
    neutron.answers(409, "POST", "/trunks", {"trunk": {"port_id": parent["id"]}})
    has(neutron.get(parent["path"])["trunk_details"], trunk_id=trunk["id"])
    neutron.answers(409, "DELETE", parent["path"], kind="PortInUseAsTrunkParent")
    neutron.answers(409, "DELETE", child["path"], kind="PortInUseAsSubPort")
    neutron.answers(200, "PUT", trunk["path"], {"trunk": {"admin_state_up": False}})
    project.callback(neutron.call, "PUT", trunk["path"], {"trunk": {"admin_state_up": True}})
    neutron.answers(409, "PUT", f"{trunk['path']}/remove_subports", subs, kind="TrunkDisabled")
    neutron.answers(409, "DELETE", trunk["path"], kind="TrunkDisabled")
    neutron.answers(200, "PUT", trunk["path"], {"trunk": {"admin_state_up": True}})
    neutron.answers(204, "DELETE", trunk["path"])
    neutron.answers(204, "DELETE", child["path"])


def test_subnets_come_from_a_pool_and_hold_it_as_it_holds_its_scope(project):
    neutron = project.neutron
    neutron.answers(400, "POST", "/address-scopes", {"address_scope": {"ip_version": 4, "description": "x"}})
    scope = neutron.make("/address-scopes", "address_scope", name="scope", ip_version=4)
    fields = {"name": "pool", "default_prefixlen": 26, "address_scope_id": scope["id"]}
    pool = neutron.make("/subnetpools", "subnetpool", prefixes=["10.4.0.0/25", "10.4.0.128/25"], **fields)
    has(pool, prefixes=["10.4.0.0/24"], default_prefixlen="26", min_prefixlen="8", max_prefixlen="32")
    asked = {"network_id": project.network()["id"], "subnetpool_id": pool["id"], "ip_version": 4}
    has(neutron.make("/subnets", "subnet", **asked), cidr="10.4.0.0/26")
    has(neutron.make("/subnets", "subnet", **asked, prefixlen=25), cidr="10.4.0.128/25")
    neutron.answers(
        500, "POST", "/subnets", {"subnet": asked | {"prefixlen": 25}}, kind="SubnetAllocationError"
    )
    neutron.answers(400, "PUT", pool["path"], {"subnetpool": {"prefixes": ["10.5.0.0/24"]}})
    neutron.answers(400, "DELETE", pool["path"], kind="SubnetPoolDeleteError")
    neutron.answers(409, "DELETE", scope["path"], kind="AddressScopeInUse")


def test_qos_policies_are_an_admins_to_write_and_are_held_by_their_users(project):
    neutron, admin = project.neutron, project.neutron.admin
    neutron.answers(403, "POST", "/qos/policies", {"policy": {"name": "slow"}})
    policy = admin.make("/qos/policies", "policy", name="slow", project_id=project.cloud.project_id)
    rules, limit = f"{policy['path']}/bandwidth_limit_rules", {"bandwidth_limit_rule": {"max_kbps": 100}}
    neutron.answers(403, "POST", rules, limit)
    rule = admin.answers(201, "POST", rules, limit)
    has(rule, max_kbps=100, max_burst_kbps=0, direction="egress")
    admin.answers(409, "POST", rules, limit, kind="QoSRulesConflict")
    assert [shown["id"] for shown in neutron.get(policy["path"])["rules"]] == [rule["id"]]
    admin.answers(204, "DELETE", f"{rules}/{rule['id']}")
    assert admin.answers(404, "GET", f"{rules}/{rule['id']}", kind="QosRuleNotFound").names(rule["id"])
    project.network(qos_policy_id=policy["id"])
    admin.answers(409, "DELETE", policy["path"], kind="QosPolicyInUse")


def test_a_physical_network_carries_one_flat_network(project):
    admin, flat = (
        project.neutron.admin,
        {"provider:network_type": "flat", "provider:physical_network": unique()},
    )
    has(admin.make("/networks", "network", **flat), mtu=1500, **flat)
    admin.answers(409, "POST", "/networks", {"network": flat}, kind="FlatNetworkInUse")
    admin.answers(400, "POST", "/networks", {"network": flat | {"provider:network_type": "vlan"}})
