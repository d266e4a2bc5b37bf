from tests.sandbox.contract.project import has, unique

RULES = "/security-group-rules"


def group(project):
    return project.neutron.make("/security-groups", "security_group", name=unique())


def test_rules_are_checked_and_duplicates_are_recognised(project):
    neutron, made = project.neutron, group(project)
    first = sorted((rule["direction"], rule["ethertype"]) for rule in made["security_group_rules"])
    assert first == [("egress", "IPv4"), ("egress", "IPv6")]
    base = {"security_group_id": made["id"], "direction": "ingress"}
    everything = {
        "protocol": 6,
        "port_range_min": "1",
        "port_range_max": 65535,
        "remote_ip_prefix": "0.0.0.0/0",
    }
    rule = neutron.make(RULES, "security_group_rule", **base, **everything, description="marker")
    has(rule, protocol="6", port_range_min=None, port_range_max=None, remote_ip_prefix="0.0.0.0/0")
    same = {"security_group_rule": base | {"protocol": "tcp"}}
    assert rule["id"] in neutron.answers(409, "POST", RULES, same, kind="SecurityGroupRuleExists").detail
    for kind, fields in (
        ("ProtocolRequiredWithPorts", {"port_range_min": 1, "port_range_max": 2}),
        ("InvalidPortRange", {"protocol": "tcp", "port_range_min": 3, "port_range_max": 2}),
        ("InvalidPortValue", {"protocol": "tcp", "port_range_min": 0, "port_range_max": 2}),
        ("InvalidPortValue", {"protocol": "icmp", "port_range_min": -1}),
        ("RuleInvalidProtocol", {"protocol": "smoke"}),
        ("RuleParameterConflict", {"remote_ip_prefix": "::/0"}),
        ("MultipleRemoteEntites", {"remote_ip_prefix": "10.0.0.0/8", "remote_group_id": made["id"]}),
    ):
        neutron.answers(
            400, "POST", RULES, {"security_group_rule": base | fields}, kind=f"SecurityGroup{kind}"
        )
    neutron.answers(500, "PUT", rule["path"], {"security_group_rule": {"description": ""}})
    assert neutron.ids(RULES, description="marker", security_group_id=made["id"]) == [rule["id"]]


def test_a_group_is_held_by_ports_and_takes_the_rules_that_name_it(project):
    neutron, going, staying = project.neutron, group(project), group(project)
    remote = {"security_group_id": staying["id"], "remote_group_id": going["id"], "direction": "ingress"}
    rule, port = (
        neutron.make(RULES, "security_group_rule", **remote),
        project.port(security_groups=[going["id"]]),
    )
    assert port["id"] not in neutron.answers(409, "DELETE", going["path"], kind="SecurityGroupInUse").detail
    assert neutron.ids("/ports", security_groups=going["id"]) == [port["id"]]
    neutron.answers(204, "DELETE", port["path"])
    neutron.answers(204, "DELETE", going["path"])
    neutron.answers(404, "GET", rule["path"])


def test_the_default_group_is_not_a_members_to_make_or_delete(project):
    (default,) = project.neutron.ids("/security-groups", name="default", project_id=project.cloud.project_id)
    project.neutron.answers(409, "POST", "/security-groups", {"security_group": {"name": "default"}})
    project.neutron.answers(409, "DELETE", f"/security-groups/{default}")
