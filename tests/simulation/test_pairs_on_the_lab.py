"""A fixed sample of pairs, side by side on real OpenStack, under an operator that is killed in the middle.

HEARTH_PAIRS="1 2 3" plays those seeds instead. Each is two Stacks, so a small lab takes about five at a time.
"""

import os
from random import Random

from hearth.engine.ledger import codec
from hearth.kube.ledgers.secrets import chunk_data, chunk_name
from tests.simulation.pairs.keeping import identity, paths_to_keep
from tests.simulation.pairs.pair import Pair, spec
from tests.simulation.pairs.picture import objects_in, picture
from tests.support.operator import OUTLAST_CALLS, condition
from tests.support.proxy import FaultProxy

# A subnet is replaced in place: under a load balancer, and under a server with a floating IP.
SAMPLE = os.environ.get("HEARTH_PAIRS", "56 131").split()
PATIENCE = 600


def drawn(seed):
    pair = Pair.draw(Random(f"{seed}/pair"), {})
    return Pair(pair.first, pair.detour or pair.second)


def inputs(resources):
    bundle = spec(resources).bundle
    return {"template": bundle.template, "files": dict(bundle.files)}


def records(tenant, name):
    head = chunk_data(tenant.get("secrets", chunk_name(name, 0)))
    return [record for chunk in codec.decode({0: head}).chunks for record in chunk]


def finished(stack):
    def has_ended(status):
        """A lab that is slow to answer is waited for."""
        is_blocked = any(each["reason"] != "ServiceUnavailable" for each in status.get("blockers", ()))
        return condition(status, "Stalled" if is_blocked else "Ready").get("status") == "True"

    status = stack.until(has_ended, PATIENCE)
    assert condition(status, "Ready")["status"] == "True", f"{stack.name}: {status.get('blockers')}"


def test_each_update_ends_as_a_fresh_create_and_keeps_what_it_can(tenant, operator, lab):
    before, pairs = lab.inventory(), {seed: drawn(seed) for seed in SAMPLE}
    print(*(f"Seed {seed}:\n{pair}" for seed, pair in pairs.items()), sep="\n")

    def identities():
        objects = objects_in(lab)
        return {
            (seed, record.path): identity(objects[record.physical_id])
            for seed, pair in pairs.items()
            for record in records(tenant, f"pair{seed}")
            if record.path in paths_to_keep(pair)
        }

    with FaultProxy(lab) as proxy:
        tenant.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml})
        stacks = {s: tenant.stack(f"pair{s}", approval="Never", **inputs(p.first)) for s, p in pairs.items()}
        fresh = [tenant.stack(f"fresh{seed}", **inputs(pair.second)) for seed, pair in pairs.items()]
        for stack in (*stacks.values(), *fresh):
            finished(stack)
        kept = identities()

        held = proxy.hold_reply("DELETE", "/")
        for seed, stack in stacks.items():
            stack.edit(**inputs(pairs[seed].second))
        held.wait()
        operator.kill()
        held.release()
        operator.start(OUTLAST_CALLS)
        for stack in stacks.values():
            finished(stack)

        objects = objects_in(lab)
        for seed, pair in pairs.items():
            text = "".join([(given := inputs(pair.second))["template"], *given["files"].values()])
            updated, created = (
                picture(objects, records(tenant, f"{n}{seed}"), text) for n in ("pair", "fresh")
            )
            assert updated == created, f"seed {seed}"
        assert identities() == kept
        for stack in [each.delete() for each in (*stacks.values(), *fresh)]:
            stack.gone(PATIENCE)
    assert lab.inventory() == before
