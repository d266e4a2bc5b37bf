"""In Heat this is a stack of its own, perhaps in another cloud. Here it is a subtree like any other."""

from collections.abc import Sequence
from typing import Any

from hearth.cloud.traffic import Way
from hearth.resources.api import Attribute, Props, boolean, integer, mapping, string
from hearth.resources.core.container import Container, Expansion, Inside, Site
from hearth.resources.heat import groups, inline_stacks
from hearth.template.data.values import UNKNOWN, Unknown, Value, is_known

_LONGEST_CA = 2**16
_CONTEXT = {
    "region_name": string("The region. Another one replaces all that is inside."),
    "credential_secret_id": string("A Barbican secret with the credentials for another cloud or project."),
    "ca_cert": string("The authorities that sign that cloud's certificates, in PEM.", maximum=_LONGEST_CA),
    "insecure": boolean("Whether to leave its certificates unchecked.", default=False),
}


class HeatStack(Container):
    name = "OS::Heat::Stack"
    summary = "A nested stack whose template is given as text. It may be in another region or cloud."
    properties = {
        "template": string("The template's text, usually from get_file.", required=True, update=True),
        "parameters": mapping("Its parameters.", default={}, update=True),
        "timeout": integer(inline_stacks.TIMEOUT_DOC, update=True),
        "context": mapping("Where it runs.", _CONTEXT, update=True),
    }
    attributes = {"stack_name": Attribute("Its name."), "outputs": Attribute("Its outputs, by name.")}

    def context(self, props: Props) -> Way | Unknown | None:
        if not is_known(given := props.get("context") or {}):
            return UNKNOWN
        texts = (given.get(key) or "" for key in ("region_name", "credential_secret_id", "ca_cert"))
        region, secret, ca_cert = texts
        way = Way(region, secret, ca_cert, bool(given.get("insecure")))
        return None if way == Way() else way

    def expand(self, site: Site) -> Expansion:
        text = Value(site.props["template"], site.given["template"].secret)
        return inline_stacks.expand(site, text, "parameters", "timeout")

    def has_attribute(self, expansion: Expansion, name: str) -> bool:
        return name in self.attributes

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        if name == "stack_name":
            return Value(inside.scope.identity.name)
        if path:
            return _output(inside, path[0], path[1:])
        return groups.gathered({key: _output(inside, key, ()) for key in inside.scope.output_names})


def _output(inside: Inside, name: Any, path: Sequence[Any]) -> Value:
    known = isinstance(name, str) and name in inside.scope.output_names
    return inline_stacks.read_output(inside, name, path) if known else Value(None)
