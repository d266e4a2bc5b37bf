"""Each recorded case gives Heat's result through the command line. cases/README.md has the format."""

import json
from pathlib import Path

import pytest

CASES = [
    json.loads(line)
    for path in sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]
# The Heat client would stop at the missing file, and so does validate. The case went straight to the API.
STOPPED_BY_THE_CLIENT = {"get_file/missing"}


def flags(case, write):
    environments = [*case.get("environments", ()), json.dumps({"parameters": case["parameters"]})]
    named = {f"environment-{index}.yaml": text for index, text in enumerate(environments)}
    files = {"main.yaml": case["template"], **case.get("files", {}), **named}
    write({name: text.encode() for name, text in files.items()})
    return ["-t", "main.yaml", *(word for name in named for word in ("-e", name)), "-o", "json"]


def canonical(data):
    """Keeps true, 1 and 1.0 apart."""
    return json.dumps(data, sort_keys=True, indent=1)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_render_gives_heats_result(case, hearth, write):
    arguments = flags(case, write)
    run = hearth("render", "--name", "test", *arguments)
    if "outputs" in case:
        assert run.code == 0, run.err
        assert canonical(run.json["outputs"]) == canonical(case["outputs"])
        return
    assert run.code == 1, case["error"]
    assert all(error["line"] for error in run.json["errors"])
    assert ("resources" in run.json) == (case["stage"] == "output"), run.err
    if case["stage"] == "output" and case["name"] not in STOPPED_BY_THE_CLIENT:
        verdict = hearth("validate", *arguments).json
        assert verdict["valid"]
        assert verdict["warnings"]
