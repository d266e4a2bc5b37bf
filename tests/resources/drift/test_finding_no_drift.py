"""Every type and property, with awkward but valid values, leaves no drift on real OpenStack.

In the files beside this one, `!in_turn` gives a value for the create, another for the update, and perhaps a
third that means the same as the second. `!ref` is `get_resource`, and `$name` is something of this test's.
"""

import asyncio
import json
import random
import uuid
from contextlib import ExitStack
from pathlib import Path
from string import Template

import pytest
import yaml

from hearth.resources.catalog import built_in_types
from tests.resources.glance.site import site  # noqa: F401
from tests.support.compute import unique
from tests.support.stacks import hot, ref

FILES = sorted(Path(__file__).parent.glob("*.yaml"))
CREATE, UPDATE, RESPELL = range(3)
BEYOND_THE_LAB = {
    "OS::Neutron::Subnet segment",
    "OS::Neutron::Port propagate_uplink_status",
    "OS::Nova::Server networks port_extra_properties propagate_uplink_status",
}
"""Its Neutron has neither the segments plug-in nor the extension for uplinks."""
_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"


def resources_in(file, turn):
    class Loader(yaml.SafeLoader):
        pass

    def in_turn(loader, node):
        return loader.construct_sequence(node, deep=True)[: turn + 1][-1]

    Loader.add_constructor("!in_turn", in_turn)
    Loader.add_constructor("!ref", lambda loader, node: ref(loader.construct_scalar(node)))
    return yaml.load(file.read_text(encoding="utf-8"), Loader)


def declared(schema, prefix):
    for name, each in schema.items():
        if not each.unsupported:
            yield f"{prefix} {name}"
            yield from declared((each.items or each).fields or {}, f"{prefix} {name}")


def given(value, prefix):
    for each in value if isinstance(value, list) else [value]:
        for name, inner in each.items() if isinstance(each, dict) else ():
            if inner is not None:
                yield f"{prefix} {name}"
                yield from given(inner, f"{prefix} {name}")


def test_the_templates_have_every_property_of_every_type_in_the_cloud():
    types = [each for each in built_in_types().values() if each.in_cloud]
    wanted = {name for each in types for name in (each.name, *declared(each.properties, each.name))}
    used = [each for file in FILES for turn in (CREATE, UPDATE) for each in resources_in(file, turn).values()]
    covered = {name for each in used for name in (each["type"], *given(each.get("properties"), each["type"]))}
    assert wanted - covered == BEYOND_THE_LAB


@pytest.fixture
def values(lab, hand, site):  # noqa: F811
    """What the templates need and no type makes."""
    volume = hand.volume()
    # Neutron draws the addresses that nobody chooses from the start of the pool.
    third, fourth = random.randrange(8, 15), random.randrange(2, 250)
    with ExitStack() as later:

        def offer(kind, profile_key, data):
            """One of Octavia's flavors or availability zones, after its profile."""
            path = f"/lbaas/{kind.replace('_', '')}"
            fields = {"name": unique(), "provider_name": "lab", f"{kind}_data": json.dumps(data)}
            made = lab.post("load-balancer", f"{path}profiles", {profile_key: fields}, admin=True)
            profile = made[profile_key]["id"]
            later.callback(lab.delete, "load-balancer", f"{path}profiles/{profile}", admin=True)
            fields = {"name": unique(), f"{kind}_profile_id": profile}
            made = lab.post("load-balancer", f"{path}s", {kind: fields}, admin=True)[kind]
            later.callback(lab.delete, "load-balancer", f"{path}s/{made.get('id', made['name'])}", admin=True)
            return made["name"]

        yield {
            "project": lab.project_id,
            "user": lab.user_id,
            "site": site,
            "key": _KEY,
            "long": "A description that leaves no room for a marker. " * 5 + "The end. ",
            "image_id": uuid.uuid4(),
            "vni": random.randrange(100_000, 900_000),
            "gateway_address": f"198.18.{third}.{fourth}",
            "public_address": f"198.18.{third}.{fourth + 1}",
            "volume": volume,
            "snapshot": hand.make("snapshot", "available", volume_id=volume),
            "backup": hand.make("backup", "available", volume_id=volume),
            "balancer_flavor": offer("flavor", "flavorprofile", {"amp_image_tag": "lab"}),
            "balancer_zone": offer(
                "availability_zone", "availability_zone_profile", {"compute_zone": "nova"}
            ),
        }


async def outcome(stack):
    """All that is stuck once nothing else moves. Empty if the goal is reached."""

    def at_rest(report):
        stuck = report.blockers and all(each.stuck for each in report.blockers) and not report.progress
        return (stuck or (report.complete and not stack.engine.planning)) and report

    return [f"{each.path}: {each.reason}: {each.message}" for each in (await stack.until(at_rest)).blockers]


async def faults_in(stack, file, values):
    def template(turn):
        return Template(hot(resources_in(file, turn))).safe_substitute(values)

    faults = []
    for turn in (CREATE, UPDATE):
        stack.start(template(turn))
        if blockers := await outcome(stack):
            return faults + blockers
        faults += [f"drift after {('create', 'update')[turn]}: {each}" for each in await stack.drift()]
    faults += [f"respelt: {each}" for each in (await stack.plan(template(RESPELL))).changes]
    for record in stack.ledger:
        record.baseline, record.lacks_baseline = {}, True
    faults += [f"drift without a baseline, as after an upgrade: {each}" for each in await stack.drift()]
    return faults + [each.message for each in stack.events if each.reason in ("Adjusted", "UpdateIgnored")]


async def test_nothing_drifts_after_a_create_or_an_update_and_respelling_is_no_change(lab, stacks, values):
    made = [stacks.new(admin=file.stem == "admin", timeout=180) for file in FILES]
    try:
        found = await asyncio.gather(*map(faults_in, made, FILES, [values] * len(FILES)))
    finally:
        for stack in made:
            stack.start_delete()
        undeleted = await asyncio.gather(*map(outcome, made))
    faults = [fault for each in (*found, *undeleted) for fault in each]
    assert not faults, "\n".join(faults)
