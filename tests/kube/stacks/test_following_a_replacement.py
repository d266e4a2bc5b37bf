import base64
import gzip
import json

import pytest

from tests.kube.templates import NETWORK, networks
from tests.support.operator import OUTLAST_CALLS, condition
from tests.support.stacks import attr, ref, resource
from tests.support.waiting import eventually


def template(resources, *parameters, **outputs):
    return {
        "parameters": {name: {"type": "string"} for name in parameters},
        "resources": resources,
        "outputs": {name: {"value": value} for name, value in outputs.items()},
    }


def param(name):
    return {"get_param": name}


def taken(stack, *outputs):
    return [{"name": name, "stackOutputRef": {"name": stack, "output": name}} for name in outputs]


def from_secret(secret, *keys):
    return [{"name": key, "secretKeyRef": {"name": secret, "key": key}} for key in keys]


def keypair(name):
    return resource("OS::Nova::KeyPair", {"name": name})


def network(**more):
    subnet = resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": param("cidr")} | more)
    resources = {"net": resource("OS::Neutron::Net"), "subnet": subnet}
    return template(resources, "cidr", net=ref("net"), subnet=ref("subnet"))


BASE = network()
PORT = resource("OS::Neutron::Port", {"network": param("net"), "fixed_ips": [{"subnet": param("subnet")}]})
APP = template({"port": PORT}, "net", "subnet", address=attr("port", "fixed_ips", 0, "ip_address"))
KEY = template({"pair": keypair(param("name"))}, "name", key=ref("pair"), fixed="same")
USER = template({}, "key", key=param("key"))


def keys(cloud):
    return sorted(each["name"] for each in cloud.inventory()["keypairs"])


def cidrs(cloud):
    return sorted(each["cidr"] for each in cloud.owned("subnets") if each["cidr"].startswith("10.6"))


def ports_of(cloud, *stacks):
    return {
        port["id"]: [(each["subnet_id"], each["ip_address"]) for each in port["fixed_ips"]]
        for port in cloud.owned("ports")
        if port["name"].partition("-port-")[0] in stacks
    }


def waits_for(stack, words):
    def says_so(status):
        return condition(status, "Ready").get("reason") == "HasDependants" and words in str(
            status["blockers"]
        )

    return stack.until(says_so)


def base_and_app(tenant, **spec):
    base = tenant.stack(
        "base", BASE, parameters={"cidr": "10.60.0.0/24"}, outputsSecretName="out", stuckAfter="1s"
    )
    app = tenant.stack("app", APP, parametersFrom=taken("base", "net", "subnet"), **spec)
    app.ready(60)
    return base, app


def test_the_dependant_moves_and_then_the_old_subnet_goes(tenant, simulated, hearth):
    base, app = base_and_app(tenant)
    old = base.status["outputs"]["subnet"]
    app.edit(suspend=True)
    base.edit(parameters={"cidr": "10.61.0.0/24"})
    status = waits_for(base, "Stack app is suspended")
    assert status["outputs"]["subnet"] == tenant.secret_texts("out")["subnet"] != old
    assert status["phase"] == "UPDATE_IN_PROGRESS" and not condition(status, "Stalled")
    assert hearth.advice("base") == [f"hearth why app -n {tenant.namespace}"]

    app.edit(suspend=False, approval="Always")
    waits_for(base, "Stack app waits for approval")
    assert cidrs(simulated) == ["10.60.0.0/24", "10.61.0.0/24"]
    app.edit(approval="DataLoss")
    base.ready()
    assert app.ready()["outputs"]["address"].startswith("10.61.") and cidrs(simulated) == ["10.61.0.0/24"]


def widen(cloud, base, app, start, midway=lambda: None):
    plugged = ports_of(cloud, "app")
    app.edit(approval="Always")
    base.edit(template=BASE, parameters={"cidr": f"{start}.0.0/23"})
    assert "belongs to Stack app, as port" in base.waiting("InUse")["blockers"][0]["message"]
    assert cidrs(cloud) == [f"{start}.0.0/24"] and app.ready()
    app.edit(approval="DataLoss")
    eventually(lambda: ports_of(cloud, "app") != plugged)
    midway()
    subnet = base.ready(90)["outputs"]["subnet"]
    moved = {port: [(subnet, address)] for port, [(_, address)] in plugged.items()}
    eventually(lambda: ports_of(cloud, "app") == moved, 60)
    assert app.ready()["phase"] == "UPDATE_COMPLETE" and cidrs(cloud) == [f"{start}.0.0/23"]


def fail_to_widen(cloud, base, app, start):
    reader = base.tenant.stack("reader", APP, parametersFrom=from_secret("out", "net", "subnet"))
    reader.ready()
    old, plugged = base.status["outputs"]["subnet"], ports_of(cloud, "app", "reader")
    base.edit(template=network(gateway_ip=f"{start}.1.255"), parameters={"cidr": f"{start}.0.0/23"})
    status = base.until(lambda status: "back in service" in str(status.get("blockers")), 60)
    subnet = status["outputs"]["subnet"]
    back = {port: [(subnet, address)] for port, [(_, address)] in plugged.items()}
    eventually(lambda: ports_of(cloud, "app", "reader") == back, 30)
    assert subnet != old and cidrs(cloud) == [f"{start}.0.0/24"] and app.ready() and reader.ready()
    reader.delete().gone(60)


def test_the_dependant_lets_go_where_the_two_subnets_cannot_both_exist(simulated, tenant):
    base, app = base_and_app(tenant)
    widen(simulated, base, app, "10.60")
    base.delete(), app.delete()
    base.gone(120)


@pytest.mark.slow
def test_the_dependant_gets_its_address_back_when_the_new_subnet_is_refused(simulated, tenant):
    base, app = base_and_app(tenant)
    fail_to_widen(simulated, base, app, "10.60")
    app.delete(), base.delete().gone(60)


def test_all_that_holds_on_the_lab_with_the_operator_killed_at_each_stage(lab, tenant, operator):
    base, app = base_and_app(tenant)
    app.edit(approvalRules=[{"path": "p*", "approval": "Always"}])
    base.edit(parameters={"cidr": "10.61.0.0/24"})
    base.until(lambda status: status["phase"].startswith("UPDATE"))
    operator.restart(OUTLAST_CALLS)
    waits_for(base, "Stack app waits for approval")
    operator.restart(OUTLAST_CALLS)
    app.edit(approvalRules=None)
    app.until(lambda status: not status.get("plan"))
    operator.restart(OUTLAST_CALLS)
    base.ready(120)
    assert app.ready()["outputs"]["address"].startswith("10.61.") and cidrs(lab) == ["10.61.0.0/24"]

    fail_to_widen(lab, base, app, "10.61")
    widen(lab, base, app, "10.61", midway=lambda: operator.restart(OUTLAST_CALLS))

    app.edit(deletionProtection=True)
    base.delete(), app.delete()
    app.waiting("DeletionProtected")
    operator.restart()  # no call is under way, and the next test gets the flags that it needs
    app.annotate(requestedAt="1")
    app.until(lambda status: status.get("lastHandledReconcileAt"))
    assert any(port["fixed_ips"][0]["ip_address"].startswith("10.61.") for port in lab.owned("ports"))
    app.edit(deletionProtection=False)
    base.gone(120)
    assert cidrs(lab) == []


def routed(**more):
    base = network(**more)
    router = resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})
    uplink = resource("OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": ref("subnet")})
    return base | {"resources": base["resources"] | {"router": router, "uplink": uplink}}


def floating(port):
    return resource("OS::Neutron::FloatingIP", {"floating_network": "public", "port_id": port})


def shop_on(tenant, base_template, **spec):
    """A server behind a load balancer that has a public address."""
    member = {"pool": ref("pool"), "address": attr("web", "first_address"), "protocol_port": 80}
    pool = {"listener": ref("listener"), "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
    resources = {
        "web": resource(
            "OS::Nova::Server",
            {"image": "cirros", "flavor": "m1.tiny", "networks": [{"subnet": param("subnet")}]},
        ),
        "lb": resource("OS::Octavia::LoadBalancer", {"vip_subnet": param("subnet")}),
        "listener": resource(
            "OS::Octavia::Listener", {"loadbalancer": ref("lb"), "protocol": "HTTP", "protocol_port": 80}
        ),
        "pool": resource("OS::Octavia::Pool", pool),
        "member": resource("OS::Octavia::PoolMember", member | {"subnet": param("subnet")}),
        "public": floating(attr("lb", "vip_port_id")),
    }
    kept = {"server": ref("web"), "public": attr("public", "floating_ip_address")}
    base = tenant.stack("base", base_template, parameters={"cidr": "10.60.0.0/24"})
    shop = tenant.stack(
        "shop", template(resources, "subnet", **kept), parametersFrom=taken("base", "subnet"), **spec
    )
    shop.ready(90)
    return base, shop


def is_serving(cloud, subnet):
    """Whether the one public address leads to the one load balancer, on this subnet."""
    balancers, [public] = cloud.owned("load_balancers"), cloud.owned("floating_ips")
    return [(each["vip_subnet_id"], each["vip_port_id"]) for each in balancers] == [
        (subnet, public["port_id"])
    ]


@pytest.mark.slow
def test_a_dependants_load_balancer_goes_first_and_its_public_address_stays(
    tenant, simulated, hearth, operator, tmp_path
):
    rule = {"path": "pool", "approval": "Destructive"}
    base, shop = shop_on(tenant, routed(), approvalRules=[rule])
    kept, old = shop.status["outputs"], base.status["outputs"]["subnet"]
    wider = base.get() | {"status": {}}
    wider["spec"]["parameters"] = {"cidr": "10.60.0.0/23"}
    (tmp_path / "base.json").write_text(json.dumps(wider))
    planned = hearth.ok("plan", "-f", str(tmp_path / "base.json")).out
    assert "lb is out of service while another Stack replaces what it is on" in planned
    base.edit(parameters={"cidr": "10.60.0.0/23"})
    base.waiting("InUse")
    said = hearth("why", "base").out
    assert "pool would have to be deleted, and its approval for that is Destructive" in said
    assert is_serving(simulated, old)
    logged = len(operator.log)
    shop.edit(approvalRules=None)
    eventually(lambda: not is_serving(simulated, old), 30)
    eventually(lambda: not simulated.owned("load_balancers"), 30)
    operator.restart(OUTLAST_CALLS)
    subnet = base.ready(90)["outputs"]["subnet"]
    eventually(lambda: is_serving(simulated, subnet), 60)
    assert operator.log[logged:].count("POST /lbaas/loadbalancers") == 1
    states = [
        e.get("state") for e in hearth.ok("events", "base", "-o", "json").json if e.get("path") == "subnet"
    ]
    assert "UPDATE_COMPLETE" not in states, hearth.ok("events", "base").out
    assert shop.ready(60)["outputs"] == kept and cidrs(simulated) == ["10.60.0.0/23"]
    [pool] = simulated.listed("load-balancer", "/lbaas/pools", "pools")
    assert len(pool["listeners"]) == len(pool["members"]) == 1


@pytest.mark.slow
def test_a_dependants_load_balancer_is_made_again_when_the_new_subnet_is_refused(tenant, simulated):
    base, shop = shop_on(tenant, routed())
    kept = shop.status["outputs"]
    base.edit(template=routed(gateway_ip="10.60.1.255"), parameters={"cidr": "10.60.0.0/23"})
    status = base.until(lambda status: "back in service" in str(status.get("blockers")), 90)
    eventually(lambda: is_serving(simulated, status["outputs"]["subnet"]), 60)
    assert shop.ready(60)["outputs"] == kept and cidrs(simulated) == ["10.60.0.0/24"]


@pytest.mark.slow
def test_a_dependants_floating_ip_lets_go_while_the_gateway_moves(tenant, simulated):
    base, shop = shop_on(tenant, routed())
    kept, subnet = shop.status["outputs"], base.status["outputs"]["subnet"]
    pools = [{"start": "10.60.0.2", "end": "10.60.0.253"}]
    base.edit(template=routed(gateway_ip="10.60.0.254", allocation_pools=pools))
    base.ready(60)
    eventually(lambda: is_serving(simulated, subnet), 30)
    assert shop.ready(60)["outputs"] == kept
    assert [each["gateway_ip"] for each in simulated.owned("subnets") if each["id"] == subnet] == [
        "10.60.0.254"
    ]


@pytest.mark.slow
def test_a_dependants_router_interface_goes_first(tenant, simulated):
    base = tenant.stack("base", BASE, parameters={"cidr": "10.60.0.0/24"})
    uplink = resource("OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": param("subnet")})
    edge = template(
        {"router": resource("OS::Neutron::Router"), "uplink": uplink}, "subnet", uplink=ref("uplink")
    )
    app = tenant.stack("app", edge, parametersFrom=taken("base", "subnet"))
    app.ready(60)
    base.edit(parameters={"cidr": "10.60.0.0/23"})
    subnet = base.ready(60)["outputs"]["subnet"]
    assert app.ready(60)["outputs"]["uplink"].endswith(subnet) and cidrs(simulated) == ["10.60.0.0/23"]


@pytest.mark.slow
def test_nothing_lets_go_while_another_holder_cannot(tenant, simulated, hearth):
    base, app = base_and_app(tenant)
    fixed = tenant.stack("fixed", APP, parameters=base.status["outputs"], dependsOn=[{"name": "base"}])
    fixed.ready()
    plugged = ports_of(simulated, "app")
    base.edit(parameters={"cidr": "10.60.0.0/23"})
    assert len(base.stalled("InUse")["blockers"][0]["heldBy"]) == 2
    assert "port does not take the object's id from an output of Stack base" in hearth("why", "base").out
    app.annotate(requestedAt="1")
    app.until(lambda status: status.get("lastHandledReconcileAt"))
    assert (app.ready()["phase"], ports_of(simulated, "app")) == ("CREATE_COMPLETE", plugged)
    fixed.delete().gone()
    base.ready(60), app.ready()


@pytest.mark.slow
def test_a_reader_of_the_secret_holds_an_object_that_the_cloud_would_delete(tenant, simulated):
    base = tenant.stack("base", KEY, parameters={"name": "a"}, outputsSecretName="out")
    reader = tenant.stack("reader", USER, parametersFrom=from_secret("out", "key"), outputsSecretName="seen")
    bystander = tenant.stack("bystander", template({}, "fixed"), parametersFrom=taken("base", "fixed"))
    for stack in (reader, bystander):
        stack.ready()
        stack.edit(suspend=True)
    base.edit(parameters={"name": "b"}, approval="Never")
    assert "bystander" not in str(waits_for(base, "Stack reader is suspended")["blockers"])
    reader.edit(suspend=False, template="resources: [")
    waits_for(base, "Stack reader is stuck (InvalidTemplate)")
    assert keys(simulated) == ["a", "b"]
    reader.edit(template=USER)
    base.ready()
    assert (keys(simulated), tenant.secret_texts("seen")) == (["b"], {"key": "b"})


@pytest.mark.slow
def test_a_dependant_whose_ledger_does_not_say_what_it_uses_is_waited_for(tenant, simulated, operator):
    base = tenant.stack("base", KEY, parameters={"name": "a"}, approval="Never")
    app = tenant.stack("app", USER, parametersFrom=taken("base", "key"))
    app.ready()
    operator.kill()
    [secret] = [each for each in tenant.ledgers() if "-app-" in each["metadata"]["name"]]
    chunk = json.loads(gzip.decompress(base64.b64decode(secret["data"]["ledger"])))
    del chunk["head"]["keeper"]["uses"]  # as release 0.1.0 wrote it
    labels = {label: None for label in secret["metadata"]["labels"] if label.startswith("reads.")}
    data = {"ledger": base64.b64encode(gzip.compress(json.dumps(chunk).encode())).decode()}
    tenant.patch("secrets", secret["metadata"]["name"], {"metadata": {"labels": labels}, "data": data})
    app.edit(suspend=True)
    base.edit(parameters={"name": "b"})
    operator.start()
    waits_for(base, "Stack app is suspended")
    assert keys(simulated) == ["a", "b"]
    app.edit(suspend=False)
    base.ready()
    assert (keys(simulated), app.ready()["outputs"]) == (["b"], {"key": "b"})


@pytest.mark.slow
def test_a_dependant_that_has_rolled_back_keeps_the_old_object_until_the_base_reverts(tenant, simulated):
    base = tenant.stack("base", KEY, parameters={"name": "a"}, approval="Never")
    zone = {"str_replace": {"template": param("key"), "params": {"a": "nova", "b": "moon"}}}
    disk = template({"disk": resource("OS::Cinder::Volume", {"size": 1, "availability_zone": zone})}, "key")
    app = tenant.stack(
        "app", disk, parametersFrom=taken("base", "key"), onFailure="Rollback", approval="Never"
    )
    app.ready()
    base.edit(parameters={"name": "b"})
    waits_for(base, "Stack app has rolled back")
    assert keys(simulated) == ["a", "b"]
    base.edit(parameters={"name": "a"})
    base.ready(), app.ready()
    assert keys(simulated) == ["a"]


@pytest.mark.slow
def test_a_diamond_moves_once_and_its_old_objects_go_from_the_top_down(tenant, simulated):
    def named(*words):
        return keypair({"list_join": ["-", list(words)]})

    base = tenant.stack("base", KEY, parameters={"name": "a"}, approval="Never")
    left, right = (
        tenant.stack(
            side,
            template({"pair": named(side, param("key"))}, "key", **{side: ref("pair")}),
            parametersFrom=taken("base", "key"),
            outputsSecretName=side,
            approval="Never",
        )
        for side in ("left", "right")
    )
    both = template({"pair": named(param("left"), param("right"))}, "left", "right")
    sources = taken("left", "left") + from_secret("right", "right")
    top = tenant.stack("top", both, parametersFrom=sources, approval="Never")
    top.ready()
    right.edit(suspend=True)
    base.edit(parameters={"name": "b"})
    waits_for(left, "Stack right has yet to move")
    waits_for(base, "Stack left waits for its own dependants")
    assert keys(simulated) == ["a", "b", "left-a", "left-a-right-a", "left-b", "right-a"]
    right.edit(suspend=False)
    base.ready()
    assert keys(simulated) == ["b", "left-b", "left-b-right-b", "right-b"]


@pytest.mark.slow
def test_two_stacks_that_read_each_others_secret_do_not_wait_for_ever(tenant, simulated, operator):
    stacks = {
        name: tenant.stack(name, KEY, parameters={"name": name}, outputsSecretName=name, approval="Never")
        for name in "ab"
    }
    reading = KEY | {"parameters": template({}, "name", "key")["parameters"]}
    for name, other in ("ab", "ba"):
        stacks[other].ready()
        stacks[name].edit(template=reading, parametersFrom=from_secret(other, "key"))
        stacks[name].ready()
    with operator.frozen():
        for name, stack in stacks.items():
            stack.edit(parameters={"name": name * 2})
    eventually(lambda: keys(simulated) == ["aa", "bb"], 30)


def test_a_holder_of_another_stack_is_named_and_never_advised_away(tenant, simulated, hearth):
    base = tenant.stack("base", NETWORK)
    port = resource("OS::Neutron::Port", {"network": base.ready()["outputs"]["id"]})
    app = tenant.stack("app", template({"plug": port}), dependsOn=[{"name": "base"}])
    app.ready()
    base.edit(template=template({}))
    [blocker] = base.stalled("InUse")["blockers"]
    assert [(each["type"], each["stack"], each["path"]) for each in blocker["heldBy"]] == [
        ("port", "app", "plug")
    ]
    said = hearth("why", "base").out
    assert "belongs to Stack app, as plug" in said and "openstack" not in said and "Remove it" not in said

    app.edit(template=template({}))  # It is let through, though its dependency is not Ready.
    app.ready()
    base.annotate(requestedAt="1")
    base.ready()
    assert networks(simulated) == {}
