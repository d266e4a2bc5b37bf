"""What the engine relies on when it plans with values that do not exist yet, or must not be shown."""

import json

import pytest

from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import UNKNOWN, Unknown, Value
from hearth.template.evaluation.members import Member
from hearth.template.files.bundle import Bundle, StackIdentity
from hearth.template.library import Library

IDENTITY = StackIdentity("test", "stack-id", "project-id")
NET, ID = {"get_resource": "net"}, Unknown("net")
OPEN, HIDDEN = {"get_param": "open"}, {"get_param": "hidden"}
PASSWORD = "correct-horse"


class Future:
    def reference(self, name):
        return Value(Unknown(name))

    def attribute(self, name, attribute, path):
        if attribute == "failing":
            raise TemplateError(Problem("from the resolver"))
        return Value(UNKNOWN, secret=attribute == "private_key")


def scope_of(properties, files=None, **extra):
    template = {
        "heat_template_version": "2021-04-16",
        "parameters": {"open": {"type": "string"}, "hidden": {"type": "string", "hidden": True}},
        "conditions": {"undecided": {"equals": [OPEN, "x"]}},
        "resources": {"net": {"type": "A::B"}, "r": {"type": "A::B", "properties": properties, **extra}},
    }
    bundle = Bundle(json.dumps(template), files or {}, parameters={"hidden": PASSWORD})
    return Library(bundle).root(IDENTITY, allow_missing=True)


def evaluate(expression):
    return scope_of({"p": expression}).properties("r", Future())["p"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ({"a": [1, NET]}, {"a": [1, ID]}),
        ({"list_concat": [[NET], ["b"]]}, [ID, "b"]),
        ({"list_concat": [OPEN, ["b"]]}, UNKNOWN),
        ({"list_concat_unique": [[OPEN], ["b"]]}, UNKNOWN),
        ({"map_merge": [{"a": NET}, {"b": 1}]}, {"a": ID, "b": 1}),
        ({"filter": [[""], [NET, ""]]}, [ID]),
        ({"filter": [[""], [OPEN, ""]]}, UNKNOWN),
        ({"repeat": {"for_each": {"N": [NET, "b"]}, "template": ["N", "-N"]}}, [[ID, UNKNOWN], ["b", "-b"]]),
        ({"str_replace": {"template": "N", "params": {"N": [NET]}}}, UNKNOWN),
        ({"if": [{"and": ["undecided", False]}, "yes", "no"]}, "no"),
        ({"if": [{"or": ["undecided", False]}, "yes", "no"]}, UNKNOWN),
    ],
)
def test_known_parts_survive_around_an_unknown(expression, expected):
    assert evaluate(expression) == Value(expected)


def test_a_function_checks_what_it_can_of_unknown_arguments():
    with pytest.raises(TemplateError, match="must be text, not a number"):
        evaluate({"list_join": [",", [NET, 5]]})


def test_an_undecided_condition_depends_on_both_branches_and_a_decided_one_on_one():
    undecided, decided = (scope_of({"p": {"if": [test, "a", NET]}}) for test in ("undecided", True))
    assert (undecided.decided, undecided.definitions["r"].depends_on) == (False, ("net",))
    assert (decided.decided, decided.definitions["r"].depends_on) == (True, ())


def test_the_resolvers_error_passes_through_even_for_an_uncertain_resource():
    scope = scope_of({"p": {"get_attr": ["net", "failing"]}}, condition="undecided")
    assert not scope.definitions["r"].certain
    with pytest.raises(TemplateError, match=r"^from the resolver$"):
        scope.properties("r", Future())


def test_secrecy_is_kept_for_each_property():
    given = {"a": {"digest": ["md5", HIDDEN]}, "b": "plain", "c": {"get_attr": ["net", "private_key"]}}
    scope = scope_of({**given, "d": {"if": [False, HIDDEN, "other"]}, "e": given})
    secrecy = {name: value.secret for name, value in scope.properties("r", Future()).items()}
    assert secrecy == {"a": True, "b": False, "c": True, "d": False, "e": True}
    assert [scope.secret_at("r", ["e", key], Future()) for key in "ab"] == [True, False]
    assert scope.secrets == [PASSWORD]


def test_secrecy_and_references_pass_through_a_group_into_a_nested_template():
    child = """
    heat_template_version: rocky
    parameters: {key: {type: string}, nets: {type: comma_delimited_list}}
    outputs: {key: {value: {get_param: key}}, net: {value: {get_param: [nets, 0]}}}
    """
    member = Member("lib/c.yaml", {"key": Value(PASSWORD, secret=True), "nets": Value([ID])})
    group = scope_of({}, {"lib/c.yaml": child}).group("r", {"0": member}, IDENTITY)
    nested = group.nest("0", group.implementation("0"), group.properties("0", Future()), IDENTITY, Future())
    assert nested.output("key", Future()) == Value(PASSWORD, secret=True)
    assert nested.output("net", Future()) == Value(ID)


@pytest.mark.parametrize(
    "expression",
    [
        {"get_param": HIDDEN},
        {"get_file": HIDDEN},
        {"get_resource": HIDDEN},
        {"if": [HIDDEN, 1, 2]},
        {"digest": [HIDDEN, "a"]},
        {"yaql": {"expression": "int($.data)", "data": HIDDEN}},
        {"map_replace": [{"a": 1, "b": 2}, {"keys": {"a": HIDDEN, "b": HIDDEN}}]},
    ],
    ids=lambda expression: next(iter(expression)),
)
def test_an_error_does_not_quote_a_secret(expression):
    with pytest.raises(TemplateError) as raised:
        evaluate(expression)
    assert PASSWORD not in str(raised.value)


def test_a_broken_constraint_does_not_quote_a_value_from_a_secret():
    text = "heat_template_version: rocky\nparameters: {p: {type: string, constraints: [length: {max: 3}]}}"
    with pytest.raises(TemplateError, match=r"Parameter p: \*{6} must have a length of at most 3"):
        Library(Bundle(text, parameters={"p": PASSWORD}, secret_parameters=frozenset("p"))).root(IDENTITY)


def test_constraints_that_need_a_cloud_are_handed_over_with_known_values():
    text = """
    heat_template_version: rocky
    parameters:
      flavor: {type: string, default: m1.tiny, immutable: true, constraints: [custom_constraint: nova.flavor]}
      image: {type: string, constraints: [custom_constraint: glance.image]}
      key: {type: string, default: "", constraints: [custom_constraint: nova.keypair]}
    """
    scope = Library(Bundle(text)).root(IDENTITY, allow_missing=True)
    assert [(check.constraint, check.value) for check in scope.checks] == [("nova.flavor", "m1.tiny")]
    assert scope.immutable == {"flavor": "m1.tiny"}
