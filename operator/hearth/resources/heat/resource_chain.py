from collections.abc import Iterator, Sequence
from typing import Any

from hearth.resources.api import Attribute, boolean, list_of, mapping, string
from hearth.resources.core.container import Container, Expansion, Inside, Site
from hearth.resources.heat import groups
from hearth.template.data.values import Unknown, Value, is_known
from hearth.template.evaluation.members import Member


class ResourceChain(Container):
    name = "OS::Heat::ResourceChain"
    summary = "Resources of several types with the same properties, made one after another."
    properties = {
        "resources": list_of(
            "Each member's type or template file. The members are named 0, 1, 2 and so on.",
            string(),
            required=True,
            update=True,
        ),
        "resource_properties": mapping("The properties of every member.", update=True),
        "concurrent": boolean("Makes the members all at once.", default=False, update=True),
    }
    attributes = {
        "refs": Attribute("The members' ids, in order."),
        "attributes": Attribute("One attribute of every member, by name. The attribute's name follows."),
    }

    def expand(self, site: Site) -> Expansion:
        props = site.props
        shared = props.get("resource_properties", {})
        if not is_known([props["resources"], props["concurrent"]]) or isinstance(shared, Unknown):
            return groups.undecided(site)
        site.reserve(len(props["resources"]))
        properties = groups.entries(site, "resource_properties")

        def members() -> Iterator[tuple[str, Member]]:
            for index, type_name in enumerate(props["resources"]):
                after = (str(index - 1),) if index and not props["concurrent"] else ()
                yield str(index), Member(type_name, properties, depends_on=after)

        return Expansion(site.scope.group(site.name, members(), site.identity))

    def attribute_names(self, expansion: Expansion) -> Sequence[str]:
        return ["refs"]

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        return groups.read_group_attribute(inside, name, path)
