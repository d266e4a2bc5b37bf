"""A dependency's ledger, and the original of a copy, are read within the limits that the operator has."""

import base64
import gzip
import json

from hearth.kube.client.api import Kube
from hearth.kube.client.config import Connection
from hearth.kube.ledgers.copies import find_original
from hearth.kube.ledgers.secrets import chunk_data
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.sources.dependencies import read_dependency
from hearth.template.data.limits import Limits
from tests.kube.templates import NETWORK


async def test_a_head_that_only_raised_limits_admit_is_read(tenant, simulated, operator):
    tenant.stack("web", NETWORK).ready()
    [secret] = tenant.ledgers()
    document = json.loads(gzip.decompress(chunk_data(secret)))
    document["records"][0]["data"] = {"padding": json.loads("[" * 250 + "]" * 250)}
    deep = {"ledger": base64.b64encode(gzip.compress(json.dumps(document).encode())).decode()}

    async def is_read(limits):
        async with Kube(Connection()) as kube:
            dependency = await read_dependency(NamespaceReader(kube, tenant.namespace, limits), "web")
            original = await find_original(kube, "copy", "web", document["head"]["id"], None, limits=limits)
        return dependency.head is not None, original.has_ledger

    with operator.frozen():
        tenant.patch("secrets", secret["metadata"]["name"], {"data": deep})
        try:
            assert await is_read(Limits()) == (False, False)
            assert await is_read(Limits(max_data_depth=150)) == (True, True)
        finally:
            tenant.patch("secrets", secret["metadata"]["name"], {"data": secret["data"]})
