import asyncio
from types import SimpleNamespace

import pytest
import yaml

from hearth.cloud.login import lockout
from hearth.cloud.wire import OPERATOR_APIS, Api
from hearth.sandbox.openstack import FaultEffect
from tests.support.cloud import clouds_yaml
from tests.support.commands import paste
from tests.support.compute import booting, server, volume
from tests.support.old_cloud import OldCloud
from tests.support.operator import Tenant
from tests.support.proxy import FaultProxy
from tests.support.stacks import hot, ref, resource

TOKENS = "/auth/tokens"
NET = resource("OS::Neutron::Net")
ROUTER = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
ROOT = {"image": "cirros", "volume_size": 2, "boot_index": 0}


@pytest.fixture
def doctor(cluster, namespace, hearth, tmp_path):
    """Runs it with a cloud's Secret, and with a template of these resources. No operator is needed."""

    def run(cloud, resources=None, *flags, output="json", **sections):
        Tenant(cluster, namespace, cloud)
        template = tmp_path / "template.yaml"
        template.write_text(hot(resources or {}, **sections))
        flags = (*flags, str(template)) if resources else flags
        return hearth("doctor", "--secret", "openstack", "--cloud", "demo", "-o", output, *flags)

    return run


def through(proxy):
    return SimpleNamespace(secret={"clouds.yaml": proxy.clouds_yaml})


def errors(result):
    found = [each for each in result.json["findings"] if each["severity"] == "error"]
    assert (result.code, result.json["ok"]) == ((1, False) if found else (0, True))
    assert all(each["advice"] for each in result.json["findings"])
    return sorted((each["reason"], each["path"] or "") for each in found)


def said(result):
    return " ".join(each["message"] for each in result.json["findings"])


def by_name(result, section):
    return {each["name"]: each for each in result.json[section]}


async def test_a_template_that_fits_takes_the_quota_that_was_foretold_and_nothing_is_written(
    openstack, doctor, stack
):
    resources = {
        "net": NET,
        "subnet": resource(
            "OS::Neutron::Subnet", {"network": ref("net"), "cidr": "10.9.0.0/24", "enable_dhcp": False}
        ),
        "group": resource("OS::Neutron::SecurityGroup", {"rules": [{"protocol": "icmp"}]}),
        "servers": resource(
            "OS::Heat::ResourceGroup",
            {
                "count": 2,
                "resource_def": booting(
                    ROOT | {"delete_on_termination": True},
                    flavor="m1.medium",
                    networks=[{"network": ref("net")}],
                ),
            },
            depends_on="subnet",
        ),
        "data": volume(size=3),
    }
    openstack.get("network", "/security-groups")  # Neutron makes the default group at the first look.
    with FaultProxy(openstack) as proxy:
        before = await asyncio.to_thread(doctor, through(proxy), resources)
        writes = [target for method, target in proxy.requests if method != "GET"]
    assert errors(before) == []
    assert writes and all("/auth/tokens" in each for each in writes)
    states = {api: "ok" if api in openstack.account.endpoints else "absent" for api in OPERATOR_APIS}
    assert [each["state"] for each in before.json["services"]] == list(states.values())
    needed = {name: each["needed"] for name, each in by_name(before, "quotas").items() if each["needed"]}
    assert needed.pop("per_volume_gigabytes", 3) == 3
    assert needed == {
        **{"instances": 2, "cores": 4, "ram": 8192, "volumes": 3, "gigabytes": 7},
        **{"network": 1, "subnet": 1, "port": 2, "security_group": 1, "security_group_rule": 3},
    }

    await stack.apply(hot(resources))
    now, then = by_name(await asyncio.to_thread(doctor, openstack), "quotas"), by_name(before, "quotas")
    assert {name: now[name]["used"] - then[name]["used"] for name in needed} == needed


def test_every_obstacle_is_told_in_one_run(simulated, doctor):
    simulated.faults.absent_extensions.add("router")
    simulated.faults.newest[Api.COMPUTE] = "2.60"
    simulated.faults.quotas |= {"cores": 1, "gigabytes": 4}
    resources = {
        "router": ROUTER,
        "group": resource(
            "OS::Nova::ServerGroup", {"rules": {"max_server_per_host": 2}, "policies": ["anti-affinity"]}
        ),
        "lost": server(image="cirrus"),
        "far": server(flavor="m1.medium", availability_zone="east"),
        "data": volume(size=5),
        "given": resource("OS::Neutron::Net", external_id="0" * 32),
    }
    result = doctor(simulated, resources)
    assert errors(result) == [
        ("QuotaExceeded", ""),
        ("QuotaExceeded", ""),
        ("ReferenceNotFound", "given"),
        ("ReferenceNotFound", "lost"),
        ("Rejected", "far"),
        ("Rejected", "group"),
        ("Rejected", "router"),
    ]
    assert "needs 3 of Nova's quota cores, which has 1 of 1 left" in said(result)
    text = doctor(simulated, resources, output="text")
    assert text.code == 1 and text.out.endswith("will not work, 7 errors\n")
    assert "OS::Neutron::Router" in text.out and "2.60 (Queens)" in text.out


def test_a_service_that_is_away_or_forbidden_hides_no_other(simulated, doctor):
    simulated.faults.stop(Api.VOLUME)
    simulated.faults.forbid(Api.LOAD_BALANCER, "GET", "/lbaas/*")
    simulated.faults.forbid(Api.COMPUTE, "GET", "/os-quota-sets/*")
    result = doctor(simulated)
    states = {name: each["state"] for name, each in by_name(result, "services").items()}
    assert (states["Cinder"], states["Octavia"], states["Nova"]) == ("unavailable", "forbidden", "ok")
    assert errors(result) == [("ServiceUnavailable", "")]
    assert "quotas of Nova are not checked" in said(result)
    assert by_name(result, "quotas")["network"]["used"] == 1


@pytest.mark.slow
def test_a_silent_service_is_not_waited_for(simulated, doctor):
    with simulated.faults.on(FaultEffect.HOLD_REPLY, Api.IMAGE, "GET", "/images", times=None):
        result = doctor(simulated, {"server": server()})
    assert "Glance (image) gave no reply" in said(result) and result.code == 1
    assert by_name(result, "quotas")["cores"]["needed"] == 1


def test_a_template_needs_only_the_services_that_it_uses(simulated, doctor):
    simulated.faults.stop(Api.VOLUME)
    simulated.faults.absent.add(Api.LOAD_BALANCER)
    result = doctor(simulated, {"net": NET})
    assert errors(result) == []
    assert "OS::Octavia::Pool" in by_name(result, "services")["Octavia"]["missing"][0]["types"]
    assert errors(doctor(simulated, {"server": booting(ROOT)})) == [("ServiceUnavailable", "")]


def test_a_service_that_many_clouds_lack_is_missed_only_by_its_types(simulated, doctor):
    simulated.faults.absent.add(Api.DNS)
    result = doctor(simulated)
    assert by_name(result, "services")["Designate"]["state"] == "absent" and "Designate" not in said(result)
    zone = {"type": "OS::Designate::Zone", "properties": {"name": "a.example.", "email": "a@example.org"}}
    result = doctor(simulated, {"zone": zone})
    assert result.code == 1 and "Designate" in said(result)


def test_a_cloud_that_is_too_old_is_named(simulated, doctor):
    simulated.faults.newest[Api.COMPUTE] = "2.38"
    result = doctor(simulated)
    assert errors(result) == [("Rejected", "")]
    assert "Newton" in said(result) and "Queens" in said(result)


def test_parameters_are_taken_as_by_validate_and_hidden_ones_stay_hidden(simulated, doctor, tmp_path):
    resources = {"server": server(flavor={"get_param": "size"})}
    sections = {"parameters": {"size": {"type": "string", "hidden": True}}}
    (tmp_path / "env.yaml").write_text("parameters: {size: m1.small}")
    assert "size needs a value" in said(doctor(simulated, resources, **sections))
    result = doctor(simulated, resources, "-e", str(tmp_path / "env.yaml"), **sections)
    assert (errors(result), by_name(result, "quotas")["ram"]["needed"]) == ([], 2048)
    result = doctor(simulated, resources, "--parameter", "size=hunter2hunter2", **sections)
    assert errors(result) == [("ReferenceNotFound", "server")] and "hunter2" not in result.out


def test_a_refused_login_is_tried_once_and_the_template_is_still_read(simulated, doctor):
    simulated.simulator.set_password("demo", "changed")
    with FaultProxy(simulated) as proxy:
        result = doctor(through(proxy), {"disk": resource("OS::Cinder::Volum")})
        assert [method for method, _ in proxy.requests].count("POST") == 1
    assert errors(result) == [("CredentialsInvalid", ""), ("InvalidTemplate", "disk")]
    assert result.json["login"] is None


def test_running_it_again_does_not_lock_the_account(simulated, doctor, cluster, monkeypatch):
    monkeypatch.setattr(lockout, "_PAUSE", 0)
    simulated.simulator.set_password("demo", "changed")
    with FaultProxy(simulated) as proxy:
        results = [doctor(through(proxy)) for _ in range(4)]
        assert [method for method, _ in proxy.requests].count("POST") == 2
        assert "Check the password" in said(results[0]) and "not to lock" in said(results[-1])

        simulated.simulator.set_password("demo", simulated.account.entry["auth"]["password"])
        paste(cluster, results[-1].json["findings"][0]["advice"].partition("as it is: ")[2])
        assert errors(doctor(through(proxy))) == []


def test_a_machine_that_is_kept_out_leaves_no_note_for_the_operator(simulated, doctor, cluster, namespace):
    with FaultProxy(simulated) as proxy:
        proxy.answer("POST", TOKENS, 403, "Not from your address.")
        assert errors(doctor(through(proxy))) == [("CredentialsInvalid", "")]
    secret = cluster.request("GET", f"/api/v1/namespaces/{namespace}/secrets/openstack")
    assert "annotations" not in secret["metadata"]


def test_a_wrong_auth_url_is_not_put_down_to_an_outage_alone(simulated, doctor):
    with FaultProxy(simulated) as proxy:
        proxy.answer("POST", TOKENS, 404, "Not Found")
        result = doctor(through(proxy))
    assert errors(result) and "Check that auth_url" in said(result)


def test_the_secrets_files_may_have_the_names_that_the_openstack_command_reads(
    simulated, cluster, namespace, hearth
):
    auth = dict(simulated.account.entry["auth"])
    files = {
        "secure.json": clouds_yaml({"auth": {"password": auth.pop("password")}}),
        "clouds-public.yaml": yaml.safe_dump({"public-clouds": {"ours": {"auth": auth}}}),
        "clouds.yml": clouds_yaml({"profile": "ours"}),
    }
    Tenant(cluster, namespace, SimpleNamespace(secret=files))
    hearth.ok("doctor", "--secret", "openstack", "--cloud", "demo")


@pytest.mark.parametrize(
    ("name", "properties"),
    [
        ("OS::Neutron::FloatingIP", {"floating_network": "private"}),
        ("OS::Nova::FloatingIP", {"pool": "private"}),
        ("OS::Neutron::Router", {"external_gateway_info": {"network": "private"}}),
        ("OS::Neutron::RouterGateway", {"router_id": ref("inner"), "network": "private"}),
    ],
)
def test_a_way_out_needs_an_external_network(openstack, doctor, name, properties):
    inner = resource("OS::Neutron::Router")
    result = doctor(openstack, {"good": ROUTER, "inner": inner, "bad": resource(name, properties)})
    assert errors(result) == [("Rejected", "bad")] and "private is not external" in said(result)


def test_a_missing_secret_and_a_missing_file_are_findings(hearth):
    result = hearth("doctor", "--secret", "absent", "--cloud", "demo", "-o", "json", "absent.yaml")
    assert errors(result) == [("CredentialsInvalid", ""), ("InvalidTemplate", "")]


def test_what_policy_usually_keeps_for_admins_is_a_warning(simulated, doctor):
    result = doctor(simulated, {"policy": resource("OS::Neutron::QoSPolicy"), "net": NET})
    assert errors(result) == []
    assert [(each["reason"], each["path"]) for each in result.json["findings"]] == [("Forbidden", "policy")]


def test_the_operators_rules_are_read_from_its_deployment(simulated, doctor, cluster, namespace):
    handle = {"handle": resource("OS::Heat::WaitConditionHandle")}
    assert errors(doctor(simulated, handle)) == []
    assert "--deny-endpoint" in said(doctor(simulated, None, "--deny-endpoint", "127.0.0.0/8"))

    labels = {"app.kubernetes.io/name": "hearth"}
    container = {
        "name": "hearth",
        "image": "hearth",
        "args": ["run", f"--namespace={namespace}", "--allow-endpoint=*.example.org"],
    }
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
    }
    cluster.request(
        "POST",
        f"/apis/apps/v1/namespaces/{namespace}/deployments",
        {"metadata": {"name": "hearth", "labels": labels}, "spec": spec},
    )
    result = doctor(simulated)
    assert errors(result) and "--allow-endpoint" in said(result)
    assert result.json["operator"] == f"{namespace}/hearth"
    assert "--signal-url" in said(result := doctor(simulated, handle, "--allow-endpoint", "127.0.0.1"))
    assert errors(result) == [("InvalidTemplate", "")]


def test_unchecked_certificates_are_a_warning_unless_the_operator_forbids_them(strict_lab, doctor):
    entry = yaml.safe_load(strict_lab.clouds_yaml)
    entry["clouds"]["demo"]["verify"] = False
    insecure = SimpleNamespace(secret={"clouds.yaml": yaml.safe_dump(entry)})
    result = doctor(insecure)
    assert errors(result) == [] and "certificate" in said(result)
    assert errors(doctor(insecure, None, "--forbid-insecure-tls")) == [("CredentialsInvalid", "")]
    assert errors(doctor(SimpleNamespace(secret={"clouds.yaml": strict_lab.clouds_yaml})))


def test_the_strict_lab_works_without_routers_and_within_its_quotas(strict_lab, doctor):
    result = doctor(strict_lab)
    assert errors(result) == []
    missing = {each["feature"]: each["types"] for each in by_name(result, "services")["Neutron"]["missing"]}
    assert "OS::Neutron::FloatingIP" in missing["router"]
    servers = resource(
        "OS::Heat::ResourceGroup", {"count": 6, "resource_def": server(availability_zone="zone-b")}
    )
    assert errors(doctor(strict_lab, {"router": ROUTER, "servers": servers})) == [
        ("QuotaExceeded", ""),
        ("Rejected", "router"),
    ]


def test_queens_works_without_octavia(old_cloud, doctor):
    result = doctor(old_cloud, {"router": ROUTER, "server": booting(ROOT)})
    services = by_name(result, "services")
    assert errors(result) == []
    assert (services["Nova"]["version"], services["Octavia"]["state"]) == ("2.60", "too old")


def test_a_cloud_that_blocks_discovery_still_works(simulated, doctor):
    with OldCloud(simulated, None, discovery=403) as blocked:
        result = doctor(blocked, {"router": ROUTER, "server": server()})
    assert errors(result) == [] and by_name(result, "services")["Nova"]["version"] is None
