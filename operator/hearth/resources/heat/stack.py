"""In Heat this is a stack of its own, perhaps in another cloud. Here it is a subtree like any other."""

from collections.abc import Sequence
from typing import Any

from hearth.resources.api import Attribute, boolean, integer, mapping, string
from hearth.resources.core.container import Container, Expansion, Inside, Site
from hearth.resources.heat import groups, inline_stacks
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import Value

_OWN_STACK = "make that part a Stack of its own, with credentials for"
_ELSEWHERE = f"a Stack uses one set of credentials; {_OWN_STACK} the other cloud"
_CONTEXT = {
    "region_name": string("Must be the region of the Stack's credentials."),
    "credential_secret_id": string(unsupported=_ELSEWHERE),
    "ca_cert": string(unsupported=_ELSEWHERE),
    "insecure": boolean(default=False, unsupported=_ELSEWHERE),
}


class HeatStack(Container):
    name = "OS::Heat::Stack"
    summary = "A nested stack whose template is given as text, in the Stack's own region and project."
    properties = {
        "template": string("The template's text, usually from get_file.", required=True, update=True),
        "parameters": mapping("Its parameters.", default={}, update=True),
        "timeout": integer(inline_stacks.TIMEOUT_DOC, update=True),
        "context": mapping("Where it runs.", _CONTEXT, update=True),
    }
    attributes = {"stack_name": Attribute("Its name."), "outputs": Attribute("Its outputs, by name.")}

    def expand(self, site: Site) -> Expansion:
        _require_own_region(site)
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


def _require_own_region(site: Site) -> None:
    context, own = site.props.get("context"), site.identity.region
    region = context.get("region_name") if isinstance(context, dict) else None
    if region and isinstance(region, str) and isinstance(own, str) and region != own:
        named = "another region" if site.given["context"].secret else f"the region {region}"
        message = f"Property context.region_name names {named}, and this Stack is in {own}: {_OWN_STACK} it."
        place = site.scope.definitions[site.name].locate("context", "region_name")
        raise TemplateError(Problem(message, place))
