"""What release 0.1.0 is put through, in its own names. Each story takes a `Recorder`, a cloud and a Stack."""

import asyncio
from pathlib import Path
from random import Random

from hearth.sandbox import openstack as simulator
from tests.simulation.site import call
from tests.support.stacks import Stack, attr, hot, ref, resource

LEDGERS = Path(__file__).parents[1]
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIqI4910CfGV/VLbLTy6XXLKZwm/HZQSG/N0iAG0D29c"
STORIES = {}


def story(user="demo"):
    return lambda told: STORIES.setdefault(told.__name__, (told, user))


def net(name="net", **keys):
    return resource("OS::Neutron::Net", {"name": name}, **keys)


def disk(properties=None, **keys):
    return resource("OS::Cinder::Volume", {"size": 1, **(properties or {})}, **keys)


def server(**properties):
    root = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
    usual = {"flavor": "m1.tiny", "networks": [{"network": "private"}], "block_device_mapping_v2": [root]}
    return resource("OS::Nova::Server", usual | properties)


def attached(**properties):
    link = {"instance_uuid": ref("server"), "volume_id": ref("disk")}
    return {
        "server": server(**properties),
        "disk": disk(),
        "link": resource("OS::Cinder::VolumeAttachment", link),
    }


def by_hand(cloud, service, method, path, body=None):
    with cloud.state() as world:
        api = next(api for api in world.origins if api == service)
    assert call(cloud, api, method, path, body) is not None


async def left_behind(stack, resources):
    """The ids of what another Stack has made and retained."""
    other = Stack(stack.transport, "other", now=stack.host.now, offload=stack.host.offload, random=Random(0))
    await other.apply(hot(resources))
    ids = {path: other.id(path) for path in resources}
    await other.delete(retain=True)
    return ids


@story("admin")
async def many_types(recorder, cloud, stack):
    workloads = LEDGERS.parents[2] / "lab/workloads"
    files = {name: (workloads / name).read_text() for name in ("full-stack.yaml", "load-balancer.yaml")}
    template = (LEDGERS / "many-types.yaml").read_text().replace("count: 200", "count: 2")
    options = {"files": files, "parameters": {"public_key": KEY}, "approval": "Never"}
    recorder.every = 4
    await recorder.reach(template, **options)
    for old, new in (("max_kbps: 1000", "max_kbps: 2000"), ("icmp", "udp"), ("192.0.2.0", "198.51.100.0")):
        template = template.replace(old, new)
    await recorder.reach(template.replace("hostname: kept", "hostname: new"), **options)
    await recorder.reach()


@story()
async def updates_and_replacements(recorder, cloud, stack):
    def template(name, user_data, cidr):
        port = resource("OS::Neutron::Port", {"network": "private", "name": name})
        resources = attached(name=name, user_data=user_data, networks=[{"port": ref("port")}]) | {
            "port": port,
            "net": net(name),
            "subnet": resource("OS::Neutron::Subnet", {"network": ref("net"), "cidr": cidr}),
            "key": resource("OS::Nova::KeyPair", {"name": "key", "public_key": f"{KEY} {user_data}"}),
        }
        return hot(resources, {"cidr": attr("subnet", "cidr")})

    await recorder.reach(template("old", "a", "10.1.0.0/24"))
    await recorder.reach(template("new", "a", "10.1.0.0/24"))
    replaced = template("new", "b", "10.2.0.0/24")
    recorder.start(replaced)
    plan = await stack.awaited_plan()
    await asyncio.sleep(1)
    recorder.keep()
    await recorder.reach(replaced, approve=plan.id)
    await recorder.reach(replaced, replace=["key@key"])
    await recorder.reach()


@story()
async def paced_groups(recorder, cloud, stack):
    def template(name):
        policy = {
            "batch_create": {"max_batch_size": 2, "pause_time": 30},
            "rolling_update": {"max_batch_size": 2, "min_in_service": 3, "pause_time": 30},
        }
        members = {"count": 3, "resource_def": net(f"{name}%index%")}
        return hot({"nets": resource("OS::Heat::ResourceGroup", members, update_policy=policy)})

    await recorder.reach(template("old"))
    await recorder.reach(template("new"))
    await recorder.reach()


@story()
async def adoptions(recorder, cloud, stack):
    ids = await left_behind(stack, attached() | {"net": net("old"), "theirs": net("theirs")})
    theirs = {"theirs": {"type": "OS::Neutron::Net", "external_id": ids.pop("theirs")}}
    adopting = hot(attached() | {"net": net("new")} | theirs)
    recorder.start(adopting, adopt=ids)
    await recorder.reach(adopting, adopt=ids, approve=(await stack.awaited_plan()).id)
    handed_over = {"disk": {"type": "OS::Cinder::Volume", "external_id": ids["disk"]}}
    await recorder.reach(hot(attached() | handed_over | theirs), approval="Never")
    taking_over = hot({"theirs": net("theirs")})
    recorder.start(taking_over)
    await recorder.reach(taking_over, approve=(await stack.awaited_plan()).id)
    await recorder.reach()


@story()
async def unanswered_calls(recorder, cloud, stack):
    def template(name):
        group = resource("OS::Nova::ServerGroup", {"name": "group", "policies": ["affinity"]})
        return hot({"net": net(name), "disk": disk(), "group": group})

    namesake = {"server_group": {"name": "group", "policies": ["affinity"]}}
    by_hand(cloud, "compute", "POST", "/os-server-groups", namesake)
    cloud.faults.on(simulator.Effect.LAND_LATE, None, "POST", "/networks", seconds=9)
    cloud.faults.on(simulator.Effect.DROP_REPLY, None, "POST", "/os-server-groups")
    cloud.faults.on(simulator.Effect.DROP_REQUEST, None, "POST", "/volumes")
    recorder.start(template("old"))
    await asyncio.sleep(2)
    await recorder.reach(template("new"))
    cloud.faults.on(simulator.Effect.LAND_LATE, None, "POST", "/networks", seconds=15)
    recorder.start(hot({"renamed": net("sent")}), approval="Never")
    await asyncio.sleep(12)
    await recorder.reach(hot({"renamed": net("updated")}), approval="Never")
    cloud.faults.on(simulator.Effect.LAND_LATE, None, "POST", "/routers", seconds=9)
    recorder.start(hot({"router": resource("OS::Neutron::Router")}), approval="Never")
    await asyncio.sleep(2)
    await recorder.reach()


@story()
async def failures(recorder, cloud, stack):
    def template(name):
        return hot({"disk": disk(), "net": net(name), "port": resource("OS::Neutron::Port", port)})

    port = {"network": ref("net")}
    cloud.faults.expect(simulator.Mishap.VOLUME_CREATE_ERROR)
    cloud.faults.quotas["network"] = 0
    asyncio.get_running_loop().call_later(30, cloud.faults.quotas.clear)
    await recorder.reach(template("old"))
    with cloud.faults.forbid(None, "PUT", "/networks/*"):
        for name in ("new", "newer"):
            recorder.start(template(name))
            await asyncio.sleep(5)
            recorder.keep()
    await recorder.reach(template("newer"))
    by_hand(cloud, "network", "DELETE", f"/ports/{stack.id('port')}")
    port["name"] = "named"
    await recorder.reach(template("newer"))
    by_hand(cloud, "block-storage", "POST", "/snapshots", {"snapshot": {"volume_id": stack.id("disk")}})
    with cloud.faults.forbid(None, "DELETE", "/ports/*"):
        recorder.start(hot({"disk": disk()}))
        await asyncio.sleep(5)
    await recorder.reach(template("newer"))
    recorder.start()
    await asyncio.sleep(5)
    await recorder.reach(abandon=[f"disk@{stack.id('disk')}"])


@story()
async def changes_of_mind(recorder, cloud, stack):
    """Each goal comes before the last one has been reached."""

    def template(name):
        return hot({"broken": disk({"name": name}), "refused": net(name), "building": server(name=name)})

    cloud.faults.expect(simulator.Mishap.VOLUME_CREATE_ERROR)
    cloud.faults.quotas["network"] = 0
    cloud.faults.timings.server_build = 8
    for name in ("old", "new"):
        recorder.start(template(name), approval="Never")
        await asyncio.sleep(3)
        recorder.keep()
    cloud.faults.expect(simulator.Mishap.VOLUME_CREATE_ERROR)
    recorder.start(hot({"last": disk()}), approval="Never")
    await asyncio.sleep(3)
    await recorder.reach()


@story()
async def keeping(recorder, cloud, stack):
    files = {"db.yaml": hot({"data": disk()})}
    kept = {
        "retained": net(deletion_policy="Retain"),
        "backed_up": disk(deletion_policy="Snapshot"),
        "db": resource("db.yaml", deletion_policy="Retain"),
        "abandoned": server(),
    }
    await recorder.reach(hot(kept), files=files)
    await recorder.reach(hot({}), abandon=[f"abandoned@{stack.id('abandoned')}"], approval="Never")
    with cloud.state() as world:
        (backup,) = world.backups.rows
    restored = hot({"restored": resource("OS::Cinder::Volume", {"backup_id": backup})})
    with cloud.faults.on(simulator.Effect.HOLD_REQUEST, None, "GET", "/volumes/*"):
        recorder.start(restored)
        await asyncio.sleep(1)
        with cloud.state() as world:  # Cinder gives it the metadata that the backup has
            world.volumes.update(world.volumes.rows[stack.id("restored")], {"metadata": {}})
        recorder.keep()
    await recorder.reach(restored)
    await recorder.reach(retain=True)


@story()
async def claims(recorder, cloud, stack):
    template = hot(attached())
    await recorder.reach(template)
    by_hand(cloud, "block-storage", "PUT", f"/volumes/{stack.id('disk')}/metadata", {"metadata": {}})
    await stack.restore(stack.store.chunks)
    await recorder.reach(template)
    await recorder.reach()


@story()
async def signals_and_secrets(recorder, cloud, stack):
    scaling = {"adjustment_type": "change_in_capacity", "scaling_adjustment": 1}
    resources = {
        "handle": resource("OS::Heat::WaitConditionHandle"),
        "wait": resource("OS::Heat::WaitCondition", {"handle": ref("handle"), "timeout": 3000}),
        "group": resource("OS::Heat::AutoScalingGroup", {"min_size": 1, "max_size": 3, "resource": disk()}),
        "up": resource("OS::Heat::ScalingPolicy", scaling | {"auto_scaling_group_id": ref("group")}),
        "net": net({"get_param": "word"}),
        "always": resource("OS::Heat::UpdateWaitConditionHandle"),
    }
    parameters = {"word": {"type": "string", "default": "open sesame", "hidden": True, "immutable": True}}
    outputs = {"word": {"get_param": "word"}, "broken": {"str_split": [",", attr("net", "status"), 5]}}
    template = hot(resources, outputs, parameters=parameters)
    recorder.start(template)
    await asyncio.sleep(5)
    await stack.engine.inbox.signal(stack.record("handle"), {})
    await recorder.reach(template)
    await stack.engine.inbox.signal(stack.record("up"), {}, "alarm-1")
    await recorder.reach(template)
    await recorder.reach()
