"""Each input is refused by name, in a process that the kernel holds to 1 GiB and 5 s of processor time."""

import json
import subprocess
import sys

import pytest

CONFINED = """
import resource, sys
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
from hearth.cli.main import main
main()
"""
# Using up the defaults takes about two seconds each time.
LOWERED = ["--limit", "max-expression-seconds=1", "--limit", "max-evaluated-bytes=100000000"]


def template(**sections):
    return json.dumps({"heat_template_version": "2021-04-16", **sections})


def output(value):
    return template(outputs={"a": {"value": value}})


def group(count, member):
    return {"type": "OS::Heat::ResourceGroup", "properties": {"count": count, "resource_def": member}}


def value(data):
    return {"type": "OS::Heat::Value", "properties": {"value": data}}


def wrapped(times, wrap, core):
    for _ in range(times):
        core = wrap(core)
    return core


def pattern(expression, text):
    constraints = [{"allowed_pattern": expression}]
    return template(parameters={"p": {"type": "string", "default": text, "constraints": constraints}})


def many_patterns(number, length):
    """Each more `a` doubles the time that a pattern takes to match: 20 take some hundredths of a second."""
    slow = [{"allowed_pattern": r"(a+)+$|a+b\d+"}]
    defaults = ("a" * length + f"b{n}" for n in range(number))
    return template(
        parameters={text: {"type": "string", "default": text, "constraints": slow} for text in defaults}
    )


def grow(text):
    return {"str_replace": {"template": text, "params": {"x": "x" * 1000}}}


def loops(number):
    return {f"<{index}>": list("0123456789") for index in range(number)}


ALIASES = "HOT\nx0: &x0 [a, a]\n" + "".join(f"x{n + 1}: &x{n + 1} [*x{n}, *x{n}]\n" for n in range(60))
DOUBLING = {f"r{n + 1}": value([{"get_attr": [f"r{n}", "value"]}] * 2) for n in range(60)}
CONDITIONS = {f"c{n}": {"not": f"c{n + 1}"} for n in range(5000)} | {"c5000": True}
RUNAWAYS = {
    "oversized": ("max-template-bytes", "HOT\ndescription: " + "x" * 5_000_000),
    "deep-yaml": ("max-data-depth", "HOT\ndescription: " + "[" * 1_000_000),
    "deep-json": ("max-data-depth", '{"a":' * 200_000 + "1" + "}" * 200_000),
    "deep-parameter": (
        "max-data-depth",
        template(parameters={"p": {"type": "json", "default": "[" * 99999}}),
    ),
    "many-nodes": ("max-yaml-nodes", "HOT\ndescription: [" + "1," * 2_000_000 + "]"),
    "alias-bomb": ("max-yaml-nodes", ALIASES),
    "alias-text": ("max-value-bytes", f"HOT\na: &a {'x' * 1_000_000}\nb: [{'*a,' * 9999}]"),
    "includes-itself": ("max-nesting", template(resources={"r": {"type": "main.yaml"}})),
    "deep-groups": (
        "max-nesting",
        template(resources={"g": wrapped(12, lambda member: group(1, member), value(1))}),
    ),
    "huge-group": ("max-resources", template(resources={"g": group(10**12, value(1))})),
    "groups-multiply": (
        "max-resources",
        template(resources={"g": wrapped(8, lambda member: group(10, member), value(1))}),
    ),
    "fat-members": (
        "max-evaluated-bytes",
        template(resources={"g": group(9000, value(["%index%"] * 50_000))}),
    ),
    "repeat": (
        "max-value-bytes",
        template(resources={"r": value({"repeat": {"for_each": loops(12), "template": "x"}})}),
    ),
    "many-repeats": (
        "max-evaluated-bytes",
        template(
            resources={f"r{n}": value({"repeat": {"for_each": loops(5), "template": "x"}}) for n in range(99)}
        ),
    ),
    "group-read-again-and-again": (
        "max-evaluated-bytes",
        template(
            resources={"g": group(1000, value([1]))},
            outputs={f"o{n}": {"value": {"get_attr": ["g", "value", n]}} for n in range(9000)},
        ),
    ),
    "str_replace": ("max-value-bytes", output(wrapped(6, grow, "x"))),
    "values-double": ("max-evaluated-bytes", template(resources={"r0": value("x"), **DOUBLING})),
    "condition-chain": (
        "max-data-depth",
        template(conditions=CONDITIONS, outputs={"a": {"value": {"if": ["c0", 1, 2]}}}),
    ),
    "yaql-items": ("max-yaql-items", output({"yaql": {"expression": "sequence().sum()"}})),
    "yaql-time": ("max-expression-seconds", output({"yaql": {"expression": "pow(9, pow(9, 9))"}})),
    "many-slowish-patterns": ("max-expression-seconds", many_patterns(300, 22)),
    "pattern": ("max-expression-seconds", pattern("(a+)+$", "a" * 64 + "b")),
}


# Each takes a process of its own, so the quick run has only the first for each limit.
QUICK = {flag: name for name, (flag, _) in reversed(RUNAWAYS.items())}.values()


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in RUNAWAYS]
)
def test_a_runaway_is_refused_with_the_name_of_its_limit(name, write, tmp_path):
    flag, text = RUNAWAYS[name]
    write({"main.yaml": text})
    command = [sys.executable, "-c", CONFINED, "validate", "main.yaml", *LOWERED]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (1, "")
    assert f"--{flag}" in run.stdout


def test_a_limit_can_be_raised_or_lowered(hearth, write):
    write({"main.yaml": template(resources={"g": group(3, value(1))})})
    assert hearth("validate", "-t", "main.yaml", "--limit", "max-resources=4").code == 0
    assert hearth("validate", "-t", "main.yaml", "--limit", "max-resources=3").code == 1
    assert hearth("validate", "-t", "main.yaml", "--limit", "max-resource=3").code == 2


@pytest.mark.slow
def test_quick_expressions_have_a_limit_too(hearth, write):
    write({"main.yaml": many_patterns(2000, 16)})
    lowered = "--limit", "max-total-expression-seconds=1"
    assert "--max-total-expression-seconds" in hearth("validate", "main.yaml", *lowered).out


@pytest.mark.slow
def test_the_operator_refuses_a_runaway_and_serves_other_stacks(operator, tenant):
    runaways = {name: tenant.stack(name, RUNAWAYS[name][1]) for name in ("pattern", "repeat")}
    tenant.stack("sound", template(resources={"r": value({"yaql": {"expression": "1 + 1"}})})).ready()
    assert "--max-expression-seconds" in json.dumps(runaways["pattern"].stalled("InvalidTemplate"))
    assert "--max-value-bytes" in json.dumps(runaways["repeat"].stalled("InvalidTemplate"))
