import pytest
import yaml

from hearth.cli.commands.crds import manifests as definitions
from hearth.cli.files.packing import to_yaml
from hearth.cli.heat.manifests import manifests
from hearth.cli.heat.takeover import Takeover
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle

TEMPLATE = """
    HOT
    parameters: {size: {type: number}, password: {type: string, hidden: true}}
    resources: {disk: {type: "Site::Disk"}}
"""
DISK = "heat_template_version: 2021-04-16\n"
ENVIRONMENT = "resource_registry: {'Site::Disk': lib/disk.yaml}\n"
PACK = ["pack", "web", "-t", "main.yaml", "--secret", "openstack", "--cloud", "demo"]


def imported(configmap):
    files = {"lib/disk.yaml": DISK, "unused.sh": "true\n"}
    bundle = Bundle(
        DISK, files, [ENVIRONMENT], {"size": 2, "gone": 1}, environment_names=["environment.yaml"]
    )
    takeover = Takeover("Web", "heats-id", {}, bundle, {"password": "hunter2"}, {}, [])
    objects = manifests(
        takeover, {"name": "web", "namespace": "prod"}, {"secretName": "os"}, Limits(), configmap
    )
    objects[-1]["metadata"] = objects[-1]["metadata"] | {
        "labels": {"team": "a"},
        "annotations": {"note": "1"},
    }
    return objects


@pytest.mark.parametrize("configmap", [False, True], ids=["inline", "configmap"])
def test_repacking_an_imported_stack_changes_only_its_files(hearth, write, configmap):
    before = imported(configmap)
    write({"main.yaml": TEMPLATE, "stack.yaml": to_yaml(*before).encode()})
    result = hearth("pack", "--from", "stack.yaml", "-t", "main.yaml")
    after = list(yaml.safe_load_all(result.out))
    spec = after[-1]["spec"]
    assert [each["metadata"] for each in after] == [each["metadata"] for each in before]
    assert after[0] == before[0]
    for field in ("stackName", "stackId", "adoptFrom", "parametersFrom", "cloudCredentialsRef"):
        assert spec[field] == before[-1]["spec"][field]
    assert (spec["parameters"], "no parameter gone" in result.err) == ({"size": 2}, True)
    texts = (
        after[1]["data"].values()
        if configmap
        else [spec["template"], *spec["environments"], *spec["files"].values()]
    )
    assert [text for text in texts if 'Site::Disk"' not in text] in ([ENVIRONMENT, DISK], [DISK, ENVIRONMENT])

    write({"again.yaml": result.out.encode()})
    assert hearth("pack", "--from", "again.yaml", "-t", "main.yaml").out == result.out


def test_a_config_map_keeps_the_keys_that_parameters_read_and_is_not_taken_from_another_stack(hearth, write):
    _, holder, stack = imported(True)
    holder["data"]["size"] = "4"
    stack["spec"]["parametersFrom"] = [{"name": "size", "configMapKeyRef": {"name": "web", "key": "size"}}]
    twin = stack | {"metadata": {"name": "twin"}}
    write(
        {
            "main.yaml": TEMPLATE,
            "one": to_yaml(holder, stack).encode(),
            "two": to_yaml(holder, stack, twin).encode(),
        }
    )
    assert (
        hearth("pack", "-f", "one", "-t", "main.yaml", "-o", "json").json["items"][0]["data"]["size"] == "4"
    )
    assert "files of Stack twin" in hearth("pack", "web", "-f", "two", "-t", "main.yaml").err


def test_what_a_cluster_has_added_is_dropped_and_flags_win(hearth, write):
    stack = imported(False)[-1]
    own = {"hearth-operator.io/ledger-id": "x", "kubectl.kubernetes.io/last-applied-configuration": "{}"}
    stack["metadata"] |= {"uid": "1", "resourceVersion": "2", "finalizers": ["a"], "annotations": own}
    write(
        {
            "main.yaml": TEMPLATE,
            "env.yaml": "parameters: {size: 5}",
            "live.yaml": to_yaml(stack | {"status": {}}).encode(),
        }
    )
    flags = [
        "-e",
        "env.yaml",
        "--unset",
        "adoptFrom",
        "--cloud",
        "other",
        "--label",
        "tier=web",
        "-o",
        "json",
    ]
    result = hearth("pack", "-f", "live.yaml", "-t", "main.yaml", *flags)
    assert result.json.keys() == {"apiVersion", "kind", "metadata", "spec"}
    assert result.json["metadata"] == {
        "name": "web",
        "namespace": "prod",
        "labels": {"team": "a", "tier": "web"},
    }
    spec = result.json["spec"]
    assert spec["cloudCredentialsRef"] == {"secretName": "os", "cloudName": "other"}
    assert (spec["environments"], spec.keys() & {"adoptFrom", "files"}) == (["parameters: {size: 5}"], set())
    assert "--unset parameters.size" in result.err


def test_a_manifests_parameters_change_without_its_template_at_hand(hearth, write):
    write({"main.yaml": TEMPLATE, "env.yaml": ENVIRONMENT, "lib/disk.yaml": DISK, "word.txt": b"sesame"})
    before = hearth(*PACK, "-e", "env.yaml", "--parameter", "size=1", "-o", "json").json
    write({"web.yaml": to_yaml(before).encode()})
    flags = ["--parameter", "size=2", "--parameter-file", "password=word.txt", "-o", "json"]
    result = hearth("pack", "--from", "web.yaml", *flags)
    assert result.json["spec"] == before["spec"] | {"parameters": {"size": "2", "password": "sesame"}}
    assert "hidden parameter password" in result.err
    assert "has no parameter sise" in hearth("pack", "--from", "web.yaml", "--parameter", "sise=2").err
    assert "needed with --environment" in hearth("pack", "--from", "web.yaml", "-e", "env.yaml").err


def test_each_field_takes_the_kind_of_value_that_the_crd_gives_it(hearth, write):
    write({"main.yaml": DISK})
    settings = {
        "suspend=true": ("suspend", True),
        "spec.stackId=007": ("stackId", "007"),
        "adopt.a.b/c=1e3": ("adopt", {"a.b/c": "1e3"}),
        "parameters.ports=[80, 443]": ("parameters", {"ports": [80, 443]}),
        "adoptFrom.secretName=no": ("adoptFrom", {"secretName": "no"}),
        "dependsOn=[{name: base}]": ("dependsOn", [{"name": "base"}]),
        "moves=[{from: a/0, toStack: b, to: c}]": ("moves", [{"from": "a/0", "toStack": "b", "to": "c"}]),
        "approvalRules=[{path: a/*, approval: Never}]": (
            "approvalRules",
            [{"path": "a/*", "approval": "Never"}],
        ),
        "deletionProtection=true": ("deletionProtection", True),
        "onFailure=Rollback": ("onFailure", "Rollback"),
        "historyLimit=3": ("historyLimit", 3),
    }
    spec = hearth(*PACK, *(f"--set={each}" for each in settings), "-o", "json").json["spec"]
    assert {field: spec[field] for field, _ in settings.values()} == dict(settings.values())
    write({"stack.yaml": hearth(*PACK, *(f"--set={each}" for each in settings)).out})
    again = hearth("pack", "-f", "stack.yaml", "-t", "main.yaml", "-o", "json").json["spec"]
    assert again == {
        field: value for field, value in spec.items() if field != "parameters"
    }  # it has no `ports`

    stacks = next(
        each for each in yaml.safe_load_all(definitions()) if each["spec"]["names"]["kind"] == "Stack"
    )
    schema = stacks["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    defaults = {field: each["default"] for field, each in schema.items() if "default" in each}
    spec = hearth(*PACK, *(f"--set={field}={value}" for field, value in defaults.items()), "-o", "json").json[
        "spec"
    ]
    assert spec.items() >= defaults.items()


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("aproval=Never", "Did you mean approval?"),
        ("approval=never", "one of Never,"),
        ("suspend=hunter2", "spec.suspend must be true or false"),
        ("interval=soon", "such as 30s"),
        ("dependsOn=[{nmae: a}]", "spec.dependsOn[0].name is missing"),
        ("dependsOn.0.name=a", "whole value"),
        ("dependsOn=[", "The value of dependsOn"),
        ("source={kind: Bucket, name: a, path: b}", "exactly one of"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(hearth, write, setting, complaint):
    write({"main.yaml": DISK})
    result = hearth(*PACK, "--set", setting)
    assert (result.code, result.out) == (1, "")
    assert complaint in result.err
    assert "hunter2" not in result.err
