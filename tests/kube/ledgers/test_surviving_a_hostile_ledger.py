"""A ledger that would decode to gigabytes costs its own Stack, and only until it is put back."""

import base64
import gzip
import json

from hearth.kube.ledgers.secrets import chunk_data
from tests.kube.templates import NETWORK, networks


def test_a_ledger_bomb_stalls_its_own_stack_alone(tenant, simulated):
    stack = tenant.stack("web", NETWORK)
    stack.ready()
    [secret] = tenant.ledgers()
    document = json.loads(gzip.decompress(chunk_data(secret)))
    document["records"][0]["reference"] = "@"
    text = json.dumps(document).encode().replace(b'"@"', b"[" + b"[]," * 4_000_000 + b"0]")
    bomb = base64.b64encode(gzip.compress(text, 1)).decode()
    tenant.patch("secrets", secret["metadata"]["name"], {"data": {"ledger": bomb}})

    assert "--max-ledger-bytes" in stack.stalled("LedgerUnreadable")["blockers"][0]["message"]
    tenant.stack("other", NETWORK, parameters={"name": "other"}).ready()
    tenant.patch("secrets", secret["metadata"]["name"], {"data": secret["data"]})
    stack.ready()
    assert set(networks(simulated)) == {"web", "other"}
