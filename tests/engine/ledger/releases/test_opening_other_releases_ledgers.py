"""Each folder that is named for a release holds a ledger that it wrote. record.py says how one is added."""

import base64
import gzip
import json
import time
from collections import defaultdict
from importlib.metadata import version
from random import Random

import pytest

from hearth.engine.ledger.codec import FORMAT, decode
from hearth.engine.model.goals import Destroy
from hearth.kube.ledgers.secrets import chunk_data, chunk_of
from hearth.kube.signals.listener import stack_url
from hearth.sandbox.openstack import SimulatedCloud, SimulatedTransport
from tests.engine.ledger.releases.clouds import load_cloud
from tests.engine.ledger.releases.record import HERE, SIGNAL_URL
from tests.kube.templates import NETWORK, networks
from tests.support.operator import StackHandle
from tests.support.stacks import MemoryStore, Stack

RELEASES = sorted(path.parent.name for path in HERE.glob("*/kubernetes.json"))


def kept(release, name):
    return json.loads((HERE / release / name).read_text())


def test_this_release_has_one():
    assert version("hearth-operator") in RELEASES


@pytest.mark.parametrize("upgraded_first", [False, True])
@pytest.mark.parametrize("release", RELEASES)
async def test_an_upgrade_changes_nothing_and_a_delete_leaves_only_what_is_retained(release, upgraded_first):
    objects, dumped = kept(release, "kubernetes.json"), kept(release, "cloud.json")
    cloud = SimulatedCloud(time.time, Random(1))
    load_cloud(cloud, dumped)
    chunks = {chunk_of(secret["metadata"])[1]: chunk_data(secret) for secret in objects["secrets"]}
    assert len(chunks) > 1
    assert len({record.type for chunk in decode(chunks).chunks for record in chunk}) > 35

    stack = Stack(
        SimulatedTransport(cloud, "admin"), "kept", signal_url=stack_url(SIGNAL_URL, "default", "kept")
    )
    spec = objects["stack"]["spec"]
    unchanged = stack.goal_for(spec["template"], files=spec["files"], parameters=spec["parameters"])
    stack.store, stack.goal = MemoryStore(chunks), unchanged if upgraded_first else Destroy()
    try:
        await stack.crash()
        await stack.done()
        if upgraded_first:
            assert (await stack.drift(), stack.writes) == ([], [])
            assert stack.outputs["address"] == objects["stack"]["status"]["outputs"]["address"]
            await stack.delete()
    finally:
        await stack.close()

    inventory, before = cloud.inventory("admin").items(), defaultdict(list, dumped["before"])
    left = [
        (kind, each["name"]) for kind, found in inventory for each in found if each["id"] not in before[kind]
    ]
    assert left == [("volumes", "retained")]
    assert not [kind for kind, found in inventory if set(before[kind]) - {each["id"] for each in found}]


@pytest.mark.parametrize("release", RELEASES)
def test_the_operator_finds_its_secrets_and_takes_a_claim(release, tenant):
    objects = kept(release, "kubernetes.json")
    for secret in objects["secrets"]:
        tenant.create("secrets", secret)
    tenant.create("stacks", objects["stack"])
    stack, status = StackHandle(tenant, "kept"), objects["stack"]["status"]
    stack.stalled("OwnershipUnconfirmed")
    stack.annotate(claim=status["ledgerId"])
    # This is another cloud than the one that the ledger pins.
    assert stack.stalled("CloudMismatch")["lastAppliedRevision"] == status["lastAppliedRevision"]


def test_a_ledger_of_a_newer_format_is_refused_untouched(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    made = stack.ready()["outputs"]["id"]
    [secret] = tenant.ledgers()
    name, document = secret["metadata"]["name"], json.loads(gzip.decompress(chunk_data(secret)))
    newer = gzip.compress(json.dumps(document | {"format": FORMAT + 1}).encode())
    written = tenant.patch("secrets", name, {"data": {"ledger": base64.b64encode(newer).decode()}})

    assert f"format {FORMAT + 1}" in stack.stalled("LedgerUnreadable")["blockers"][0]["message"]
    stack.edit(parameters={"name": "renamed"})
    stack.stalled("LedgerUnreadable")
    stack.delete().stalled("LedgerUnreadable")
    assert tenant.get("secrets", name) == written
    assert networks(simulated) == {"web": made}
