"""Generates Stacks that put a marked secret at each position of some templates."""

import copy
import hashlib
import json
import string
from dataclasses import dataclass
from random import Random

from tests.support.operator import hot

SECRET = {"get_param": "secret"}
SPOT = "@spot@"
NET = "OS::Neutron::Net"


def only(type_name, properties=None, **keys):
    return {"resources": {"it": {"type": type_name, "properties": properties or {}, **keys}}}


def on_a_network(type_name, **properties):
    template = only(type_name, {"network": {"get_resource": "net"}, **properties})
    return {"resources": template["resources"] | {"net": {"type": NET}}}


TEMPLATES = [
    only(NET, {"name": "a", "value_specs": {"mtu": 1400}, "tags": ["a"]}, description="a"),
    {"resources": {"it": {"type": NET, "external_id": "a"}}},
    only(NET, deletion_policy="Delete", metadata={"a": "b"}, update_policy={}),
    on_a_network("OS::Neutron::Subnet", cidr="10.9.0.0/24", dns_nameservers=["10.9.0.2"]),
    on_a_network("OS::Neutron::Port", security_groups=["default"], device_owner="a"),
    only("OS::Cinder::Volume", {"size": 1, "availability_zone": "nova", "metadata": {"a": "b"}}),
    only("OS::Nova::KeyPair", {"name": "a"}),
    only("OS::Nova::Server", {"flavor": "m1.tiny", "image": "absent", "key_name": "a"}),
    only("OS::Heat::ResourceGroup", {"resource_def": {"type": NET, "properties": {"name": "a"}}}),
    only("OS::Heat::ResourceChain", {"resources": [NET], "resource_properties": {"name": "a"}}),
    only("OS::Heat::SoftwareDeploymentGroup", {"config": "a", "servers": {"a": "b"}}),
    only("OS::Heat::Stack", {"template": hot({}), "parameters": {"a": "b"}}),
    only("AWS::CloudFormation::Stack", {"TemplateURL": "a"}),
    only(NET) | {"outputs": {"out": {"value": {"get_attr": ["it", "name"]}}}},
    only("OS::Heat::ResourceGroup", {"resource_def": {"type": NET}})
    | {"outputs": {"out": {"value": {"get_attr": ["it", "attributes", "name"]}}}},
    only(NET, {"name": {"get_param": "p"}})
    | {"parameters": {"p": {"type": "string", "default": "a", "constraints": [{"length": {"max": 40}}]}}},
]


def _joined(*parts):
    return {"list_join": ["", list(parts)]}


# The parameter's type, the Secret's text for a mark, and the expression that gets something out of it.
FORMS = {
    "whole": ("string", lambda mark: mark, SECRET),
    "piece": ("string", lambda mark: f"left,{mark},right", {"str_split": [",", SECRET, 1]}),
    "glued": ("string", lambda mark: f"left,{mark}", _joined("pre", {"str_split": [",", SECRET, 1]}, "post")),
    "item": ("comma_delimited_list", lambda mark: f"left,{mark}", {"get_param": ["secret", 1]}),
    "field": ("json", lambda mark: json.dumps({"field": mark}), {"get_param": ["secret", "field"]}),
    "key": (
        "json",
        lambda mark: json.dumps({mark: 1}),
        {"list_join": ["", {"repeat": {"for_each": {"%": SECRET}, "template": "%"}}]},
    ),
    "digest": ("string", lambda mark: mark, {"digest": ["md5", SECRET]}),
    "respelt": (
        "string",
        lambda mark: f"{mark[:5]}+{mark[5:]}",
        {"list_join": ["", {"str_split": ["+", SECRET]}]},
    ),
    "odd": ("string", lambda mark: f"*{mark[:7]}é  '{mark[7:]}", SECRET),
}


@dataclass
class Case:
    name: str
    about: str
    template: dict
    files: dict
    form: str
    marks: list
    """The secret's, before and after its rotation."""

    def text(self, turn):
        return FORMS[self.form][1](self.marks[turn])

    def traces_in(self, text):
        """Any seven characters in a row of a mark or its digest."""
        digests = [hashlib.md5(mark.encode()).hexdigest()[:12] for mark in self.marks]
        windows = [word[at : at + 7] for word in self.marks for at in range(len(word) - 6)] + digests
        text = text.lower()
        return [text[max(at - 200, 0) : at + 100] for window in windows if (at := text.find(window)) >= 0]


def positions(data, trail=()):
    """The keys that lead to each leaf, and to each key, which `None` then follows."""
    if not isinstance(data, dict | list):
        yield trail
        return
    for key, item in data.items() if isinstance(data, dict) else enumerate(data):
        yield from [(*trail, key, None)] if isinstance(data, dict) else []
        yield from positions(item, (*trail, key))


def _put(template, trail, value):
    template = holder = copy.deepcopy(template)
    *above, last = trail[:-1] if trail[-1] is None else trail
    parent = None
    for key in above:
        parent, holder = holder, holder[key]
    if trail[-1] is not None:
        holder[last] = value
    elif isinstance(value, str):
        holder[value] = holder.pop(last)
    else:
        parent[above[-1]] = {"map_replace": [holder, {"keys": {last: value}}]}
    return template


def _declaring(template, kind):
    return template | {"parameters": template.get("parameters", {}) | {"secret": {"type": kind}}}


def _routes(template, trail, kind, expression):
    """Each way to get the expression's value to the position: the top template, and its files."""
    text = {"str_replace": {"template": hot(_put(template, trail, SPOT)), "params": {SPOT: expression}}}
    yield "inline", _declaring(only("OS::Heat::Stack", {"template": text}), kind), {}
    # Elsewhere a template takes no function.
    depth = len(trail) - 2 * (trail[-1] is None)
    if trail[0] != "parameters" and "type" not in trail[2:3] and depth > (3 if "properties" in trail else 2):
        yield "direct", _declaring(_put(template, trail, expression), kind), {}
        inner = hot(_declaring(_put(template, trail, SECRET), "string"))
        yield "nested", _declaring(only("inner.yaml", {"secret": expression}), kind), {"inner.yaml": inner}


def generate(seed):
    """One for each position, by a route and in a form that the seed chooses."""
    random = Random(seed)
    spots = [(template, trail) for template in TEMPLATES for trail in positions(template)]
    for number, (template, trail) in enumerate(spots):
        form = random.choice(list(FORMS))
        kind, _, expression = FORMS[form]
        route, top, files = random.choice(list(_routes(template, trail, kind, expression)))
        marks = ["".join(random.choices(string.ascii_lowercase, k=14)) for _ in range(2)]
        yield Case(f"case-{number}", f"{form}, {route}, at {trail}", top, files, form, marks)
