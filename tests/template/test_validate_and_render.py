import pytest

MANY_MISTAKES = {
    "app/main.yaml": """
        HOT
        parameters:
          size: {type: integer}
          zone: {type: string, default: x, constraints: [allowed_values: [a, b]]}
        resources:
          net: {type: "OS::Neutron::Nett"}
          child: {type: lib/child.yaml, properties: {nme: a}}
          early: {type: "OS::Heat::Value", depends_on: chld, properties: {value: {get_file: gone.sh}}}
        outputs:
          a: {value: {list_join: [","]}}
    """,
    "app/lib/child.yaml": """
        HOT
        parameters:
          name: {type: string, default: a}
        resources:
          value:
            type: OS::Heat::Value
            properties:
              value: {get_param: nam}
    """,
}


def test_every_mistake_is_reported_at_once_with_its_place(hearth, write):
    write(MANY_MISTAKES)
    run = hearth("validate", "-t", "app/main.yaml", "-o", "json")
    assert (run.code, run.json["valid"]) == (1, False)
    found = {(each["file"], each["line"], each["column"]): each for each in run.json["errors"]}
    expected = {
        ("app/main.yaml", 3, 10): "The type must be one of",
        ("app/main.yaml", 4, 24): 'must be among ["a", "b"]',
        ("app/main.yaml", 6, 3): "Did you mean OS::Neutron::Net?",
        ("app/main.yaml", 7, 46): "Did you mean name?",
        ("app/main.yaml", 8, 36): "Did you mean child?",
        ("app/main.yaml", 8, 75): "gone.sh cannot be read",
        ("app/main.yaml", 10, 15): "list_join",
        ("app/lib/child.yaml", 8, 15): "Did you mean name?",
    }
    assert len(run.json["errors"]) == len(expected)
    assert list(found) == list(expected)
    for place, words in expected.items():
        assert words in found[place]["message"]
    assert found["app/lib/child.yaml", 8, 15]["resource"] == "child/value"


def test_a_parameter_without_a_value_passes_validate_but_not_render(hearth, write):
    write({"main.yaml": "HOT\nparameters: {size: {type: number}}\n"})
    assert hearth("validate", "-t", "main.yaml").code == 0
    run = hearth("render", "-t", "main.yaml")
    assert (run.code, run.err) == (1, "main.yaml:2:14: error: The parameter size needs a value.\n")


def test_a_failing_output_is_a_warning_unless_strict(hearth, write):
    write({"main.yaml": "HOT\noutputs: {a: {value: {get_param: ghost}}}\n", "other.yaml": "HOT\n"})
    run = hearth("validate", "main.yaml", "other.yaml")
    assert (run.code, run.out.splitlines()[-1]) == (0, "2 templates: valid, 1 warning")
    assert hearth("validate", "--strict", "main.yaml").code == 1


def test_render_shows_nested_resources_and_what_only_a_cloud_knows(hearth, write):
    write(
        {
            "main.yaml": """
                HOT
                resources:
                  net: {type: "OS::Neutron::Net"}
                  copies:
                    type: OS::Heat::ResourceGroup
                    properties:
                      resource_def:
                        type: OS::Heat::Value
                        properties: {value: [n%index%, get_resource: net]}
                outputs:
                  status: {value: {get_attr: [net, status]}}
                  name: {value: {get_param: "OS::stack_name"}}
            """
        }
    )
    result = hearth("render", "-t", "main.yaml", "--name", "web", "-o", "json").json
    assert result["outputs"] == {"status": "<unknown>", "name": "web"}
    assert result["resources"]["copies"]["depends_on"] == ["net"]
    assert result["resources"]["copies/0"]["properties"] == {"value": ["n0", "<id of net>"]}


def test_render_shows_what_a_nested_template_is_given(hearth, write):
    write(
        {
            "main.yaml": "HOT\nresources: {child: {type: child.yaml, properties: {size: 3}}}",
            "child.yaml": "HOT\nparameters: {size: {type: number}}",
        }
    )
    result = hearth("render", "-t", "main.yaml", "-o", "json").json
    assert result["resources"]["child"]["properties"] == {"size": 3}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--parameter", "a=1;b=2"], ["1", ["2"]]),
        (["--parameter", "a=x=1;y=2"], ["x=1;y=2", ["env"]]),
        (["--parameter", "b=1", "--parameter", "b=2"], ["env", ["1", "2"]]),
        (["--parameter-file", "a=a.txt"], ["from a file\n", ["env"]]),
    ],
)
def test_parameter_flags_win_over_environments(flags, expected, hearth, write):
    write(
        {
            "main.yaml": """
                HOT
                parameters: {a: {type: string}, b: {type: comma_delimited_list}}
                outputs: {both: {value: [get_param: a, get_param: b]}}
            """,
            "env.yaml": "parameters: {a: env, b: env}",
            "a.txt": "from a file\n",
        }
    )
    assert hearth("render", "-t", "main.yaml", "-e", "env.yaml", "-o", "json", *flags).json["outputs"] == {
        "both": expected
    }


@pytest.mark.parametrize(
    ("environment", "said"),
    [
        ("resource_registry: {resources: {r: {hooks: pre_create}}}", "hooks takes pre-create, post-create"),
        ("resource_registry: {resources: {r: {restricted_actions: [[]]}}}", "takes update, replace, not"),
        ("resource_registry: {resources: {hooks: pre-create}}", "belongs under resources and a resource's"),
        ("event_sinks: [{type: zaqar-queue, target: events}]", "not supported"),
    ],
)
def test_what_an_environment_asks_for_in_vain_is_refused(environment, said, hearth, write):
    write({"main.yaml": "HOT\n", "env.yaml": environment})
    run = hearth("validate", "-t", "main.yaml", "-e", "env.yaml")
    assert run.code == 1
    assert said in run.out


def test_heats_default_aliases_apply(hearth, write):
    write({"main.yaml": "HOT\nresources: {net: {type: 'OS::Quantum::Net'}}"})
    assert (
        hearth("render", "-t", "main.yaml", "-o", "json").json["resources"]["net"]["type"]
        == "OS::Neutron::Net"
    )


@pytest.mark.parametrize("command", ["validate", "render"])
@pytest.mark.parametrize(
    "body", ['{type: "\\e[2J"}', '{type: "OS::Heat::Value", properties: {value: "\\e[2J"}}']
)
def test_control_characters_do_not_reach_the_terminal(command, body, hearth, write):
    write({"main.yaml": f'HOT\nresources: {{"a\\e]0;x\\a\\u202e": {body}}}'})
    run = hearth(command, "-t", "main.yaml")
    assert run.out + run.err
    assert not set(run.out + run.err) & set("\x1b\x07\u202e")


@pytest.mark.parametrize("command", ["validate", "render"])
@pytest.mark.parametrize(
    ("path", "reason"), [("gone.yaml", "no such file"), (".", "directory"), ("a", "empty")]
)
def test_an_unusable_path_is_explained(command, path, reason, hearth, write):
    write({"a": ""})
    run = hearth(command, "-t", path)
    assert run.code == 1
    assert reason in run.out + run.err


def test_a_mistake_that_hinges_on_a_default_is_an_error_once_every_value_is_given(hearth, write):
    write(
        {
            "main.yaml": """
                HOT
                parameters: {size: {type: number, default: 0}, name: {type: string}}
                resources:
                  disk: {type: "OS::Cinder::Volume", properties: {size: {get_param: size}}}
            """
        }
    )
    open_values = hearth("validate", "main.yaml", "-o", "json").json
    assert (open_values["valid"], len(open_values["warnings"])) == (True, 1)
    for given in ("name=a", "size=0"):
        verdict = hearth("validate", "main.yaml", "--parameter", given, "-o", "json").json
        assert verdict["errors"] == open_values["warnings"]


def test_each_cycle_is_named(hearth, write):
    edges = {"a": "b", "b": "c", "c": "a", "after": "a", "self": "self"}
    lines = [f"  {name}: {{type: 'OS::Heat::None', depends_on: {other}}}" for name, other in edges.items()]
    write({"main.yaml": "\n".join(["HOT", "resources:", *lines])})
    errors = hearth("validate", "main.yaml", "-o", "json").json["errors"]
    assert [error["message"].rpartition(": ")[2] for error in errors] == [
        "a -> b -> c -> a.",
        "self -> self.",
    ]


@pytest.mark.parametrize(("name", "valid"), [("imgae", False), ("something_else", True)])
def test_a_mistyped_parameter_is_an_error_even_while_values_are_missing(name, valid, hearth, write):
    resource = f"{{type: 'OS::Heat::Value', properties: {{value: {{get_param: {name}}}}}}}"
    write({"main.yaml": f"HOT\nparameters: {{image: {{type: string}}}}\nresources: {{r: {resource}}}"})
    assert hearth("validate", "main.yaml", "-o", "json").json["valid"] == valid
    assert hearth("validate", "main.yaml", "--parameter", "image=cirros").code == 1


def test_a_stack_given_as_the_template_is_pointed_to_plan(hearth, write):
    write({"web.yaml": "apiVersion: hearth-operator.io/v1alpha1\nkind: Stack\n"})
    [error] = hearth("validate", "-t", "web.yaml", "-o", "json").json["errors"]
    assert "It is a Stack, which `hearth plan -f` takes." in error["message"]
