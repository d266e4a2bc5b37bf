"""A resource whose type is another template."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hearth.resources.core.container import MEMBER_PREFIX, Container, Expansion, Inside, Site, read_member
from hearth.resources.heat.inline_stacks import read_output
from hearth.template.data.errors import TemplateError
from hearth.template.data.values import Value
from hearth.template.evaluation.binding import stack_arn

_STACK_ID_OUTPUT = "OS::stack_id"


class NestedTemplate(Container):
    """It has no name in the catalog: templates name it by its file."""

    unchecked = True

    def expand(self, site: Site) -> Expansion:
        template = site.scope.implementation(site.name)
        assert not isinstance(template, str)
        scope = site.scope.nest(site.name, template, site.given, site.identity, site.resolver)
        return Expansion(scope, tentative=not scope.decided)

    def has_attribute(self, expansion: Expansion, name: str) -> bool:
        return (
            name in expansion.scope.output_names or name.startswith(MEMBER_PREFIX) or name == _STACK_ID_OUTPUT
        )

    def attribute_names(self, expansion: Expansion) -> Sequence[str]:
        return expansion.scope.output_names

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        if name.startswith(MEMBER_PREFIX):
            return read_member(inside, name, path)
        if name not in inside.scope.output_names:
            return Value(stack_arn(inside.scope.identity))
        return read_output(inside, name, path)

    def read_reference(self, inside: Inside) -> Value:
        if _STACK_ID_OUTPUT in inside.scope.output_names:
            with suppress(TemplateError):
                return inside.scope.output(_STACK_ID_OUTPUT, inside.resolver)
        return Value(stack_arn(inside.scope.identity))


NESTED_TEMPLATE = NestedTemplate()
