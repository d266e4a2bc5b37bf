"""What nested stacks have in common that take a template and its parameters as properties."""

from collections.abc import Sequence
from typing import Any

from hearth.resources.core.container import TIMEOUT, Expansion, Inside, Site
from hearth.resources.heat import groups
from hearth.template.data.values import Unknown, Value, select

TIMEOUT_DOC = "Minutes without progress after which a resource in it is reported as timed out."


def expand(site: Site, text: Value, parameters: str, timeout: str) -> Expansion:
    """`parameters` and `timeout` are the names of those properties."""
    if isinstance(text.data, Unknown) or isinstance(site.props.get(parameters), Unknown):
        return groups.undecided(site)
    scope = site.scope.nest_text(site.name, text, groups.entries(site, parameters), site.identity)
    data: dict[str, Any] = {"secret": True} if text.secret else {}
    if isinstance(minutes := site.props.get(timeout), int) and minutes > 0:
        data[TIMEOUT] = minutes * 60
    return Expansion(scope, data, tentative=not scope.decided)


def read_output(inside: Inside, name: str, path: Sequence[Any]) -> Value:
    """Every output of a template that was built from a secret is secret."""
    output = inside.scope.output(name, inside.resolver)
    return Value(select(output.data, path), output.secret or "secret" in inside.expansion.data)
