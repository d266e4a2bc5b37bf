"""What `import-heat` makes of Heat's replies, which are canned here in the shapes that Heat 27 gives."""

import json

import pytest
import yaml

from hearth.cli.files.packing import check_size
from hearth.cli.heat.manifests import kubernetes_name, manifests
from hearth.cli.heat.stacks import find
from hearth.cli.heat.takeover import Supplied, prepare
from hearth.engine.graph.offline import render
from hearth.query.errors import UserError
from hearth.template.data.limits import Limits
from tests.support.commands import run
from tests.support.stacks import hot, resource

HIDDEN = {"type": "string", "hidden": True}


class CannedHeat:
    """It has no way to write."""

    def __init__(self, template, *, status="CREATE_COMPLETE", files=None, parent=None, **environment):
        self.stack = {"id": "1", "stack_name": "web", "stack_status": status, "parent": parent}
        self.listing, self.attributes = [self.stack], {}
        template = json.loads(template)
        self.resources = [
            {
                "resource_name": name,
                "resource_type": definition["type"],
                "resource_status": "CREATE_COMPLETE",
                "physical_resource_id": f"id-of-{name}",
            }
            for name, definition in template["resources"].items()
        ]
        self.replies = {
            "": {"stack": self.stack | {"parameters": {}}},
            "/template": template,
            "/files": files or {},
            "/environment": {"resource_registry": {"resources": {}}, **environment},
            "/resources": {"resources": self.resources},
        }

    async def get(self, path, query=None):
        if path == "/stacks":
            return {"stacks": self.listing}
        if "with_attr" in (query or {}):
            return {"resource": {"attributes": self.attributes}}
        return self.replies[path.removeprefix("/stacks/web/1")]

    async def taken(self, parameters=None, values=None, readable=None):
        given = Supplied(parameters or {}, readable or {}, values or {})
        return await prepare(self, await find(self, "web"), given, Limits(), keep_urls=False)

    async def refusal(self, *given):
        with pytest.raises(UserError) as refused:
            await self.taken(*given)
        return str(refused.value)


def printed(takeover):
    return manifests(takeover, {"name": "web"}, {"secretName": "openstack"}, Limits(), False)


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("number", "3", 3),
        ("number", "1.0", "1.0"),
        ("string", "007", "007"),
        ("string", 7, "7"),
        ("boolean", "False", False),
        ("comma_delimited_list", "a,b", ["a", "b"]),
        ("json", '{"a": [1]}', {"a": [1]}),
        ("json", {"a": None}, '{"a": null}'),
        ("json", {"b": 1, "a": 2}, '{"b": 1, "a": 2}'),
    ],
)
async def test_a_parameter_has_its_true_value_and_a_default_is_not_pinned(kind, given, expected):
    declared = {
        "given": {"type": kind},
        "left": {"type": "string", "default": "x"},
        "wide": {"type": "number"},
    }
    heat = CannedHeat(
        hot({}, parameters=declared), parameters={"given": given}, parameter_defaults={"wide": 2}
    )
    spec = printed(await heat.taken())[-1]["spec"]
    assert json.dumps(spec["parameters"]) == json.dumps({"given": expected})
    assert list(map(yaml.safe_load, spec["environments"])) == [{"parameter_defaults": {"wide": 2}}]


async def test_all_that_heat_hides_is_asked_for_at_once_and_goes_into_the_secret():
    key = resource("OS::Nova::KeyPair", {"name": "key", "save_private_key": True})
    declared = {"db password": HIDDEN, "pin": HIDDEN, "unset": HIDDEN | {"default": "x"}}
    heat = CannedHeat(
        hot({"key": key}, parameters=declared),
        parameters={"db password": "******"},
        parameter_defaults={"pin": "******"},
    )
    refusal = await heat.refusal({"pim": "1234"})
    for wanted in (
        "--parameter db password=",
        "--parameter pin=",
        "--value-file key=",
        "pim is not a parameter that Heat hides",
    ):
        assert wanted in refusal
    assert "unset" not in refusal
    assert "1234" not in refusal

    secret, stack = printed(await heat.taken({"db password": "horse", "pin": "1234"}, {"key": "PRIVATE"}))
    sources = stack["spec"]["parametersFrom"]
    values = {each["name"]: secret["stringData"][each["secretKeyRef"]["key"]] for each in sources}
    assert values == {"db password": "horse", "pin": "1234"}
    adopted = json.loads(secret["stringData"]["adoption.json"])["resources"]
    assert adopted == {"key": {"id": "id-of-key", "data": {"private_key": "PRIVATE"}}}
    assert not any(text in json.dumps(stack) for text in ("horse", "1234", "PRIVATE", "******"))


@pytest.mark.parametrize("file", ["child.yaml", "child.yml"])
@pytest.mark.parametrize("shown", ["******", "1234"])
async def test_a_hidden_default_for_nested_templates_is_readable_only_at_the_users_word(file, shown):
    files = {file: hot({}, parameters={"pin": HIDDEN})}
    heat = CannedHeat(hot({}), files=files, parameter_defaults={"pin": shown})
    refusal = await heat.refusal({"pin": "1234"})
    assert "--readable-default pin=VALUE" in refusal
    assert "1234" not in refusal
    takeover = await heat.taken(readable={"pin": "1234"})
    assert yaml.safe_load(takeover.bundle.environments[0]) == {"parameter_defaults": {"pin": "1234"}}
    assert "pim is not a nested default" in await heat.refusal({}, {}, {"pin": "1234", "pim": "1234"})


async def test_a_default_that_only_an_inline_template_hides_is_not_printed_unasked():
    inline = hot({}, parameters={"pin": HIDDEN})
    stack = resource("OS::Heat::Stack", {"template": inline})
    heat = CannedHeat(hot({"inline": stack}), parameter_defaults={"pin": "1234"})
    heat.resources[0]["links"] = [{"rel": "nested", "href": "/stacks/inline/2"}]
    shown = heat.stack | {"id": "2", "stack_name": "inline", "parameters": {"pin": "******"}}
    replies = {"": {"stack": shown}, "/template": json.loads(inline), "/resources": {"resources": []}}
    heat.replies |= {f"/stacks/inline/2{path}": reply for path, reply in replies.items()}
    assert "--readable-default pin=" in await heat.refusal()


async def test_a_hidden_parameter_is_not_taken_for_the_default_of_its_name():
    template, masked = hot({}, parameters={"pin": HIDDEN}), {"pin": "******"}
    files = {"child.yaml": hot({}, parameters={"pin": HIDDEN | {"description": "Another."}})}
    heat = CannedHeat(template, files=files, parameters=masked, parameter_defaults=masked)
    assert "--readable-default pin=" in await heat.refusal({"pin": "horse"})
    secret, stack = printed(await heat.taken({"pin": "horse"}, readable={"pin": "staple"}))
    assert secret["stringData"]["parameter.pin"] == "horse"
    assert "horse" not in json.dumps(stack)
    assert "staple" in stack["spec"]["environments"][0]


async def test_an_encrypted_parameter_goes_into_the_secret_and_a_null_is_no_value():
    declared = {"pin": {"type": "string"}, "unset": HIDDEN | {"default": "x"}}
    heat = CannedHeat(
        hot({}, parameters=declared),
        parameters={"pin": ["cryptography_decrypt_v1", "gAAAA"], "unset": None},
        encrypted_param_names=["pin"],
    )
    takeover = await heat.taken({"pin": "1234"})
    assert (takeover.hidden, takeover.bundle.parameters) == ({"pin": "1234"}, {})


async def test_a_secret_that_kubernetes_would_not_store_is_refused():
    heat = CannedHeat(hot({}, parameters={"blob": HIDDEN}), parameters={"blob": "******"})
    secret, _ = printed(await heat.taken({"blob": "x" * 1_100_000}))
    with pytest.raises(UserError, match="more than Kubernetes stores in a Secret"):
        check_size(secret)


async def test_files_get_relative_names_and_uploaded_environments_are_left_out():
    site, remote = "file:///home/ada/my%20site", "https://example.org/motd"
    child = hot({}, {"text": {"get_file": f"{site}/boot%20up.sh"}, "far": {"get_file": remote}})
    inline = resource("OS::Heat::Stack", {"template": {"get_file": f"{site}/lib/child.yaml"}})
    files = {
        f"{site}/lib/child.yaml": child,
        f"{site}/boot up.sh".replace(" ", "%20"): "echo",
        remote: "hello",
        "file:///etc/secret-env.yaml": json.dumps({"parameters": {"pin": "1234"}}),
    }
    heat = CannedHeat(hot({"inline": inline}, {"all": {"get_attr": ["inline", "outputs"]}}), files=files)
    heat.resources.clear()
    takeover = await heat.taken()
    assert takeover.bundle.files.keys() == {"lib/child.yaml", "boot up.sh", remote}
    assert "home/ada" not in json.dumps(printed(takeover))
    assert render(takeover.bundle, "web", Limits()).outputs["all"].data == {"text": "echo", "far": "hello"}


async def test_a_large_template_goes_into_a_configmap():
    heat = CannedHeat(hot({}, {"text": {"get_file": "big.txt"}}), files={"big.txt": "line\n" * 40_000})
    _, holder, stack = printed(await heat.taken())
    assert holder["data"].keys() == {"big.txt", "template.yaml"}
    assert stack["spec"]["source"] == {"kind": "ConfigMap", "name": "web", "path": "template.yaml"}


@pytest.mark.parametrize("status", ["UPDATE_IN_PROGRESS", "CREATE_FAILED", "SUSPEND_COMPLETE"])
async def test_a_stack_that_is_not_at_rest_is_refused(status):
    assert f"web is {status}" in await CannedHeat(hot({}), status=status).refusal()


async def test_a_stack_that_is_nested_missing_or_ambiguous_is_refused():
    heat = CannedHeat(hot({}), parent="0")
    assert "web is nested in the Heat stack 0" in await heat.refusal()
    heat.listing.append(heat.stack | {"id": "2"})
    assert "ids: 1, 2" in await heat.refusal()
    heat.listing.clear()
    assert "no stack web" in await heat.refusal()


async def test_a_stack_that_changes_while_it_is_read_is_refused():
    heat = CannedHeat(hot({}))
    heat.replies[""]["stack"]["updated_time"] = "later"
    assert "changed while it was read" in await heat.refusal()


async def test_every_missing_type_and_failed_resource_is_named():
    types = {"db": "OS::Trove::Instance", "bucket": "Site::Bucket", "net": "OS::Neutron::Net"}
    heat = CannedHeat(
        hot({name: resource(each) for name, each in types.items()}),
        resource_registry={"Site::Bucket": "OS::Zaqar::Queue"},
    )
    heat.resources[-1]["resource_status"] = "CHECK_FAILED"
    refusal = await heat.refusal()
    for wanted in "db: ", "OS::Trove::Instance", "bucket: ", "OS::Zaqar::Queue", "net is CHECK_FAILED":
        assert wanted in refusal


async def test_an_external_resource_is_not_adopted_and_heats_guards_are_left_out_with_a_warning():
    heat = CannedHeat(
        hot({"net": resource("OS::Neutron::Net", external_id="theirs")}),
        resource_registry={"resources": {"*": {"restricted_actions": ["replace"]}}},
    )
    takeover = await heat.taken()
    assert (takeover.resources, takeover.bundle.environments) == ({}, ())
    assert "restricted_actions" in takeover.warnings[0]


def test_heats_name_becomes_one_that_kubernetes_takes():
    assert kubernetes_name("My_Web.v2_") == "my-web-v2"
    assert kubernetes_name("a" * 62 + "_b") == "a" * 62


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    result = run("import-heat", "web", "--secret=s", "--cloud=c", f"--value-file=key={tmp_path}/none")
    assert (result.code, result.out) == (1, "")
    assert "--value-file key: Cannot read" in result.err


def test_two_values_for_one_name_are_refused(tmp_path):
    (tmp_path / "pin").write_text("1234")
    both = "--parameter=pin=4321", f"--parameter-file=pin={tmp_path}/pin"
    result = run("import-heat", "web", "--secret=s", "--cloud=c", *both)
    assert (result.code, result.out) == (2, "")
    assert "pin is given twice" in result.err
