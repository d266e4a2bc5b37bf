from collections.abc import Sequence
from typing import Any

from hearth.resources.api import integer, mapping, string
from hearth.resources.core.container import Container, Expansion, Inside, Site
from hearth.resources.heat import inline_stacks
from hearth.template.data.values import Value
from hearth.template.evaluation.binding import stack_arn

_OUTPUTS = "Outputs."


class CloudFormationStack(Container):
    name = "AWS::CloudFormation::Stack"
    summary = "A nested stack whose template is named by a URL. Its attributes are Outputs.NAME."
    properties = {
        "TemplateURL": string(
            "The template's name among the Stack's files. The operator fetches nothing: "
            "`hearth pack --fetch` puts it there.",
            required=True,
            update=True,
        ),
        "Parameters": mapping("Its parameters.", update=True),
        "TimeoutInMinutes": integer(inline_stacks.TIMEOUT_DOC, update=True),
    }

    def expand(self, site: Site) -> Expansion:
        url = site.props["TemplateURL"]
        text = site.scope.read_file(site.name, url) if isinstance(url, str) else url
        return inline_stacks.expand(site, Value(text), "Parameters", "TimeoutInMinutes")

    def has_attribute(self, expansion: Expansion, name: str) -> bool:
        if expansion.tentative:
            return name.startswith(_OUTPUTS)
        return name in self.attribute_names(expansion)

    def attribute_names(self, expansion: Expansion) -> Sequence[str]:
        return [_OUTPUTS + name for name in expansion.scope.output_names]

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        return inline_stacks.read_output(inside, name.removeprefix(_OUTPUTS), path)

    def read_reference(self, inside: Inside) -> Value:
        return Value(stack_arn(inside.scope.identity))
