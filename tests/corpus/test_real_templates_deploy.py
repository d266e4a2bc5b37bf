"""Other people's templates, deployed unchanged.

HEARTH_CORPUS holds a deployments.jsonl with each case's `path`, `environments`, `parameters` and the count of
`objects` that Heat makes. All run on the simulator. On the lab each is also deployed by Heat, and the objects
are compared field by field; HEARTH_CORPUS_EVERY=N takes every Nth case there.
"""

import json
import os
import posixpath
import re
from dataclasses import replace
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from hearth.cli.files import inputs
from hearth.engine.model.goals import Apply
from hearth.template.files.documents import read_document
from tests.corpus.configuration import configuration

CORPUS = Path(os.environ.get("HEARTH_CORPUS", "/HEARTH_CORPUS/is/not/set"))
CASES = [json.loads(line) for line in (CORPUS / "deployments.jsonl").read_text().splitlines()]
SAMPLE = CASES[:: int(os.environ.get("HEARTH_CORPUS_EVERY", "1"))]
PUBLIC_KEY = (
    Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
)
# The cases count no trunks, though one makes a trunk. The comparison with Heat covers every kind.
COUNTED = {kind for case in CASES for kind in case["objects"]}
NAME = "corpus"
_DRAWN = {"OS::Heat::RandomString": "value", "OS::Heat::WaitConditionHandle": "curl_cli"}
_LISTS = {
    "network": ("network", "/networks", "networks"),
    "subnet": ("network", "/subnets", "subnets"),
    "security_group": ("network", "/security-groups", "security_groups"),
    "image": ("image", "/images", "images"),
}


def prepared(cloud, case):
    """The case's inputs, in a cloud that has what they name."""
    if not any(each["id"] == "lab" for each in cloud.owned("keypairs")):
        cloud.post("compute", "/os-keypairs", {"keypair": {"name": "lab", "public_key": PUBLIC_KEY}})

    def fill(placeholder):
        kind, name = placeholder.groups()
        if kind == "public_key":
            return PUBLIC_KEY
        api, path, key = _LISTS[kind]
        return cloud.get(api, path, {"name": name})[key][0]["id"]

    parameters = json.loads(re.sub(r"\$\{([a-z_]+):([^}]*)\}", fill, json.dumps(case["parameters"])))
    environments = [str(CORPUS / name) for name in case["environments"]]
    return replace(inputs.load(str(CORPUS / case["path"]), environments).bundle, parameters=parameters)


async def deploy(stack, cloud, case, bundle):
    before = cloud.inventory()
    stack.want(Apply(bundle, NAME))
    await stack.done()
    added = {kind: len(found) - len(before[kind]) for kind, found in cloud.inventory().items()}
    assert {kind: count for kind, count in added.items() if count and kind in COUNTED} == case["objects"]
    assert await stack.drift() == []
    return before


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["path"])
async def test_it_makes_as_many_objects_as_heat_and_leaves_none(simulated, stacks, case):
    stack = stacks.new(signal_url="http://127.0.0.1:9")
    before = await deploy(stack, simulated, case, prepared(simulated, case))
    await stack.delete()
    assert simulated.inventory() == before


def for_heat(bundle):
    """Heat's API takes files by the very text that names them, which its client makes absolute first."""

    def absolute(data, folder):
        if isinstance(data, list):
            return [absolute(item, folder) for item in data]
        if not isinstance(data, dict):
            return data
        data = {key: absolute(item, folder) for key, item in data.items()}
        for key in ("get_file", "type"):
            if isinstance(data.get(key), str):
                path = posixpath.normpath(posixpath.join(folder, data[key]))
                data[key] = path if path in bundle.files else data[key]
        return data

    def rewritten(name, text):
        if not name.endswith((".yaml", ".template")) or "heat_template_version" not in text:
            return text
        return json.dumps(absolute(read_document(text, name).data, posixpath.dirname(name)))

    files = {name: rewritten(name, text) for name, text in bundle.files.items()}
    return {
        "template": absolute(read_document(bundle.template, "template").data, ""),
        "files": files,
        "parameters": bundle.parameters,
    }


@pytest.mark.parametrize("case", SAMPLE, ids=lambda case: case["path"])
async def test_it_leaves_the_cloud_configured_as_heat_does(lab, stacks, case):
    bundle = prepared(lab, case)
    assert not bundle.environments, "for_heat does not pass environments on"
    given = json.dumps([bundle.template, bundle.files, bundle.parameters])
    stack = stacks.new(signal_url="http://127.0.0.1:9", timeout=600)
    before = await deploy(stack, lab, case, bundle)
    ours = configuration(lab, NAME, given, drawn_by_hearth(stack))
    await stack.delete()
    assert lab.inventory() == before

    with lab.heat.stack(name=NAME, **for_heat(bundle)) as address:
        heats = configuration(lab, NAME, given, drawn_by_heat(lab, address))
    assert not (found := differences(ours, heats)), "\n".join(found)


def drawn_by_hearth(stack):
    """Only an attribute that the template has used is in a record."""
    records = [each for each in stack.ledger if each.type in _DRAWN]
    values = {each.attributes.get(_DRAWN[each.type]) or each.data.get("value"): each.type for each in records}
    return {value: kind for value, kind in values.items() if value}


def drawn_by_heat(lab, address):
    drawn = {}
    for each in lab.heat.resources(address, nested_depth=10):
        if name := _DRAWN.get(each["resource_type"]):
            path = next(link["href"] for link in each["links"] if link["rel"] == "self").partition(
                "/stacks/"
            )[2]
            shown = lab.get("orchestration", f"/stacks/{path}")["resource"]
            drawn[shown["attributes"][name]] = each["resource_type"]
    return drawn


def differences(ours, heats, path=""):
    if isinstance(ours, dict) and isinstance(heats, dict):
        pairs = [(key, ours.get(key), heats.get(key)) for key in ours | heats]
    elif isinstance(ours, list) and isinstance(heats, list) and len(ours) == len(heats):
        pairs = [(index, *pair) for index, pair in enumerate(zip(ours, heats, strict=True))]
    else:
        return [] if ours == heats else [f"{path}: Hearth {ours!r}, Heat {heats!r}"]
    return [line for key, mine, theirs in pairs for line in differences(mine, theirs, f"{path}/{key}")]
