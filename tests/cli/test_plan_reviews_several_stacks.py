import json

import pytest
import yaml

from tests.cli.stacks import NET, ids, resources, volume
from tests.support.commands import run
from tests.support.operator import GROUP, StackHandle, hot
from tests.support.waiting import eventually


def manifest(name, sections, annotations=None, **spec):
    credentials = {"secretName": "openstack", "cloudName": "demo"}
    return {
        "apiVersion": f"{GROUP}/v1alpha1",
        "kind": "Stack",
        "metadata": {"name": name, "annotations": annotations or {}},
        "spec": {"cloudCredentialsRef": credentials, "template": hot(sections), **spec},
    }


def base(network="net", output="network", size=1, **spec):
    subnet = {
        "type": "OS::Neutron::Subnet",
        "properties": {"network": {"get_resource": network}, "cidr": "10.7.0.0/24"},
    }
    outputs = {output: {"value": {"get_resource": network}}, "sizes": {"value": {"disk": size}}}
    return manifest("base", resources(**{network: NET, "subnet": subnet}) | {"outputs": outputs}, **spec)


def app(output="network", **spec):
    port = {"type": "OS::Neutron::Port", "properties": {"network": {"get_param": "network"}}}
    sources = [
        {"name": "network", "stackOutputRef": {"name": "base", "output": output}},
        {"name": "size", "stackOutputRef": {"name": "base", "output": "sizes", "path": ["disk"]}},
    ]
    parameters = {"network": {"type": "string"}, "size": {"type": "number"}}
    sections = resources(port=port, disk=volume(size={"get_param": "size"})) | {"parameters": parameters}
    return manifest("app", sections, parametersFrom=sources, **spec)


@pytest.fixture
def write(tmp_path):
    def written(*objects, name="stacks.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(yaml.dump_all(objects))
        return tmp_path / name

    return written


def apply(tenant, file):
    tenant.cluster.kubectl("apply", "-n", tenant.namespace, "-f", file)


def actions(plan):
    return {change["path"]: change["action"] for change in plan["changes"]}


def test_a_name_is_good_if_an_earlier_stack_is_to_make_its_object(tenant, hearth, write):
    made = resources(
        key={"type": "OS::Nova::KeyPair", "properties": {"name": "ops"}},
        net={"type": "OS::Neutron::Net", "properties": {"name": "backend"}},
    )
    server = {"image": "cirros", "flavor": "m1.tiny", "key_name": "ops", "networks": [{"network": "backend"}]}
    using = resources(server={"type": "OS::Nova::Server", "properties": server})
    ordered = write(manifest("base", made), manifest("app", using, dependsOn=[{"name": "base"}]))
    assert actions(hearth.ok("plan", "-f", ordered, "-o", "json").json["stacks"][1]) == {"server": "create"}
    unordered = hearth("plan", "-f", write(manifest("base", made), manifest("app", using)))
    assert "ReferenceNotFound" in unordered.out


def test_an_approval_rule_that_matches_nothing_is_named(tenant, hearth, write):
    rules = [{"path": path, "approval": "Always"} for path in ("n*", "nets")]
    planned = write(manifest("base", resources(net={"type": "OS::Neutron::Net"}), approvalRules=rules))
    assert hearth.ok("plan", "-f", planned, "-o", "json").json["warnings"] == [
        "The approval rule for nets matches no resource."
    ]


def test_new_stacks_are_planned_in_order_from_any_arrangement_of_files(tenant, hearth, write, tmp_path):
    together = hearth("plan", "-f", write(app(), base(size=3)), "-o", "json", "--exit-code")
    first, second = together.json["stacks"]
    assert (together.code, first["stack"], first["create"], second["stack"]) == (3, "base", 2, "app")
    given = {each["name"]: each["after"] for change in second["changes"] for each in change["properties"]}
    assert given == {"network": "(known after apply)", "size": 3}

    files = write(app(), name="all/a.yaml"), write(base(size=3), name="all/b.yml")
    write({"heat_template_version": "2021-04-16"}, name="all/template.yaml")
    for arguments in (["-f", files[0], "-f", files[1]], ["-f", tmp_path / "all"]):
        assert hearth.ok("plan", *arguments, "-o", "json").json == together.json
    alone = hearth.ok("plan", "-f", tmp_path / "stacks.yaml", "app", "-o", "json").json
    assert alone == second | {"dependants": []}


def test_a_stack_that_cannot_be_planned_fails_the_run_and_spares_the_others(tenant, hearth, write):
    ring = [manifest(name, resources(), dependsOn=[{"name": other}]) for name, other in ("ab", "ba")]
    result = hearth("plan", "-f", write(base(), app("netwrok"), *ring), "-o", "json", "--exit-code")
    errors = {each["stack"]: each["error"] for each in result.json["stacks"]}
    assert (result.code, errors["base"]) == (1, None)
    assert "has no output netwrok. Did you mean network?" in errors["app"]
    assert "depend on each other" in errors["a"] + errors["b"]
    assert "Did you mean Stack?" in hearth.refused("plan", "-f", write(base(), app() | {"kind": "Stak"}))
    assert "given twice" in hearth.refused("plan", "-f", write(base(), base(size=2)))


def test_the_files_may_bring_their_namespaces_and_credentials(cluster, simulated, write):
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "openstack"},
        "stringData": simulated.secret,
    }
    objects = [
        each | {"metadata": each["metadata"] | {"namespace": namespace}}
        for namespace in ("not-yet-a", "not-yet-b")
        for each in (secret, base())
    ]
    planned = run("plan", "-f", write(*objects), "-o", "json").json["stacks"]
    assert [(each["namespace"], each["create"]) for each in planned] == [("not-yet-a", 2), ("not-yet-b", 2)]


@pytest.mark.slow
def test_someone_who_may_only_get_objects_has_a_plan_and_is_told_what_it_lacks(
    tenant, hearth, write, monkeypatch
):
    def create(*words):
        return tenant.cluster.kubectl("create", "-n", tenant.namespace, *words)

    create("serviceaccount", "ci")
    create("role", "get", "--verb=get", f"--resource=secrets,stacks.{GROUP}")
    create("rolebinding", "get", "--role=get", f"--serviceaccount={tenant.namespace}:ci")
    monkeypatch.setenv("KUBECONFIG", str(tenant.cluster.kubeconfig_for(create("token", "ci").strip())))
    result = eventually(lambda: hearth.ok("plan", "-f", write(base(), app()), "-o", "json"))
    assert [each["create"] for each in result.json["stacks"]] == [2, 2]
    assert "NOT CHECKED" in result.err
    assert "the right to list Stacks" in hearth("plan", "-f", write(base()), "--strict").err


@pytest.mark.slow
@pytest.mark.parametrize("command", ["plan", "audit"])
def test_a_refused_password_is_noted_so_that_the_next_run_does_not_send_it(tenant, hearth, write, command):
    clouds = yaml.safe_load(tenant.cloud.clouds_yaml)
    clouds["clouds"]["demo"]["auth"]["password"] = f"wrong for {command}"
    tenant.put_secret("openstack", {"clouds.yaml": yaml.dump(clouds)})
    flags = ["-f", write(base())] if command == "plan" else ["--secret", "openstack", "--cloud", "demo"]

    def note():
        assert hearth(command, *flags).code == 1
        (text,) = tenant.get("secrets", "openstack")["metadata"]["annotations"].values()
        return json.loads(text.partition(" ")[2])

    first = note()
    assert first["count"] == 1
    second = eventually(lambda: (found := note())["count"] > 1 and found)
    assert (second["count"], note()) == (2, second)


@pytest.mark.slow
def test_what_is_planned_for_two_stacks_is_what_the_operator_does(openstack, tenant, hearth, write):
    apply(tenant, write(base(), app()))
    stacks = {name: StackHandle(tenant, name) for name in ("base", "app")}
    stacks["app"].ready(120)
    made = ids(hearth, "app")
    assert hearth("plan", "-f", write(base(), app()), "--exit-code").code == 0

    renamed = write(base(output="net_id"))
    plan = hearth.ok("plan", "-f", renamed, "-o", "json").json
    assert (plan["changes"], plan["breaks"]) == ([], ["app"])
    assert {each["name"]: each["action"] for each in plan["outputs"]} == {
        "net_id": "add",
        "network": "remove",
    }
    assert (
        "read by Stack app for its parameter network: this BREAKS it" in hearth.ok("plan", "-f", renamed).out
    )
    assert hearth("plan", "-f", renamed, "--strict").code == 1
    assert hearth.ok("plan", "-f", write(base(size="large")), "-o", "json").json["breaks"] == ["app"]
    assert hearth("plan", "-f", write(base(output="net_id"), app("net_id")), "--strict").code == 0
    apply(tenant, write(base(output="net_id")))
    stacks["app"].waiting("DependencyNotReady")
    apply(tenant, write(base()))
    stacks["base"].ready()
    stacks["app"].ready()

    # A value that is known gives the id that the operator will ask for.
    grown = hearth.ok("plan", "-f", write(base(size=2), app(approval="Always")), "-o", "json").json["stacks"][
        1
    ]
    assert (actions(grown), [each["reason"] for each in grown["waits"]]) == (
        {"disk": "update"},
        ["ApprovalRequired"],
    )
    assert grown["policies"] == [
        {"path": None, "name": "spec.approval", "before": "DataLoss", "after": "Always"}
    ]
    approved = write(base(size=2), app(approval="Always", annotations={f"{GROUP}/approve": grown["id"]}))
    assert "waits" not in hearth.ok("plan", "-f", approved).out
    apply(tenant, approved)
    eventually(
        lambda: (
            [
                each["size"]
                for each in tenant.cloud.get("block-storage", "/volumes/detail")["volumes"]
                if each["id"] == made["disk"]
            ]
            == [2]
        ),
        60,
    )
    stacks["app"].ready(60)

    # One that is not known still gives the changes.
    replaced = write(base("other", size=2))
    (follower,) = hearth.ok("plan", "-f", replaced, "-o", "json").json["dependants"]
    (change,) = follower["changes"]
    assert (follower["id"], change["path"], change["action"], change["uncertain"]) == (
        None,
        "port",
        "replace",
        False,
    )
    assert change["properties"][0]["because"] == ["other of Stack base is created"]
    tenant.cluster.kubectl("delete", "stacks", "--all", "-n", tenant.namespace, "--timeout=2m")


@pytest.mark.slow
def test_a_stack_that_reads_the_outputs_secret_is_a_reader_too(tenant, hearth, write):
    source = {"name": "sizes", "secretKeyRef": {"name": "out", "key": "sizes"}}
    sections = resources(disk=volume(size={"get_param": ["sizes", "disk"]})) | {
        "parameters": {"sizes": {"type": "json"}}
    }
    reader = manifest("reader", sections, parametersFrom=[source])
    both = write(base(outputsSecretName="out"), reader)
    assert [each["create"] for each in hearth.ok("plan", "-f", both, "-o", "json").json["stacks"]] == [2, 1]
    apply(tenant, both)
    StackHandle(tenant, "reader").ready()
    assert hearth("plan", "-f", both, "--exit-code").code == 0
    grown = hearth.ok("plan", "-f", write(base(size=2, outputsSecretName="out")), "-o", "json").json
    assert (grown["breaks"], actions(grown["dependants"][0])) == ([], {"disk": "update"})
    assert hearth.ok("plan", "-f", write(base()), "-o", "json").json["breaks"] == ["reader"]


@pytest.mark.slow
def test_a_split_is_suggested_and_then_planned_as_moves_that_need_both_stacks(tenant, hearth, write):
    def halves(gives=(), takes=()):
        shop = app(moves=list(gives))
        shop["metadata"]["name"] = "shop"
        return shop, base("lan", moves=list(takes))

    def plans(*stacks):
        found = hearth.ok("plan", "-f", write(*stacks), "-o", "json").json
        return {each["stack"]: each for each in found.get("stacks", [found])}

    whole = yaml.safe_load(base()["spec"]["template"])["resources"]
    port = {"type": "OS::Neutron::Port", "properties": {"network": {"get_resource": "net"}}}
    apply(tenant, write(manifest("shop", resources(**whole, port=port, disk=volume(size=1)))))
    StackHandle(tenant, "shop").ready()

    gives, takes = (plans(*halves())[name]["suggestedMoves"] for name in ("shop", "base"))
    pairs = [{"from": "net", "to": "lan"}, {"from": "subnet", "to": "subnet"}]
    assert gives == [pair | {"toStack": "base"} for pair in pairs]
    assert takes == [pair | {"fromStack": "shop"} for pair in pairs]

    for plan in plans(*halves(gives, takes)).values():
        assert [each["action"] for each in plan["changes"]] == ["move"] * 2
        assert "spec.moves" not in [each["name"] for each in plan["policies"]]
        assert (plan["waits"], plan["suggestedMoves"]) == ([], [])
    (wait,) = plans(halves(gives, takes)[1])["base"]["waits"]
    assert wait["reason"] == "MovePending"
    assert wait["for"].startswith("Stack shop to have {from: net, toStack: base, to: lan}, {from: subnet,")
