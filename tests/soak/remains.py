"""What must not be there once the last Stack has had time to go."""

import json
import re
from contextlib import suppress

from tests.support.waiting import eventually

_MOST_LOG_LINES = 5


def in_cluster(tenant, operator, patience):
    with suppress(AssertionError):
        eventually(lambda: not operator.running or not any(_objects(tenant)), patience)
    return list(_objects(tenant))


def _objects(tenant):
    for stack in tenant.list("stacks"):
        yield f"Stack {stack['metadata']['name']} is left: {json.dumps(stack['status'], indent=1)}"
    for ledger in tenant.ledgers():
        yield f"The ledger {ledger['metadata']['name']} is left."
    if finalizers := tenant.get("secrets", "openstack")["metadata"].get("finalizers"):
        yield f"The credentials keep the finalizers {finalizers}."


def in_cloud(before, after):
    for kind in before:
        yield from (f"New among the {kind}: {each}" for each in after[kind] if each not in before[kind])
        yield from (f"Gone from the {kind}: {each}" for each in before[kind] if each not in after[kind])


def in_log(log):
    if lines := re.findall(r"^.*(?:Traceback|InternalError).*$", log, re.MULTILINE):
        first = "\n".join(line[:300] for line in lines[:_MOST_LOG_LINES])
        yield f"The operator's log has a traceback or an InternalError on {len(lines)} lines:\n{first}"
