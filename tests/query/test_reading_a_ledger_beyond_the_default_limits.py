import base64
import gzip
import json

import pytest

from hearth.kube.ledgers.secrets import chunk_data
from tests.cli.stacks import NET, flattened, ids, resources

RAISED = "--limit=max-ledger-bytes=1000000000"


@pytest.mark.slow
def test_the_operators_limit_opens_it_and_is_passed_on_in_advice(tenant, hearth, operator, tmp_path):
    stack = tenant.stack("web", resources(net=NET))
    stack.ready()
    made = ids(hearth, "web")
    (file := tmp_path / "web.json").write_text(json.dumps(stack.get()))
    [secret] = tenant.ledgers()
    document = json.loads(gzip.decompress(chunk_data(secret)))
    document["records"][0]["data"] = {"padding": "@"}
    text = json.dumps(document).encode().replace(b'"@"', b"[" + b"0," * 5_300_000 + b"0]")
    large = {"ledger": base64.b64encode(gzip.compress(text, 1)).decode()}

    with operator.frozen():  # This one has the default limits.
        tenant.patch("secrets", secret["metadata"]["name"], {"data": large})
        try:
            assert "give that with --limit" in hearth.refused("tree", "web")
            assert flattened(hearth.ok("tree", "web", "-o", "json", RAISED).json)["net"]["id"] == made["net"]
            assert "No changes" in hearth.ok("plan", "-f", file, RAISED).out
            assert hearth.ok("replace", "web", "net", RAISED).out.endswith(f" {RAISED}\n")
        finally:
            tenant.patch("secrets", secret["metadata"]["name"], {"data": secret["data"]})
