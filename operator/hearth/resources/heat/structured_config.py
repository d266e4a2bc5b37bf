from collections.abc import Iterable
from typing import Any

from hearth.resources.api import Attribute, Fault, Props, anything
from hearth.resources.heat import configs
from hearth.template.data.values import Unknown


class StructuredConfig(configs.ConfigType):
    name = "OS::Heat::StructuredConfig"
    summary = "A config that is a map, into which a StructuredDeployment puts its inputs."
    properties = {
        "config": anything(
            "A map, or a list such as Chef's run list. `{get_input: NAME}` stands for an input."
        ),
        "group": configs.GROUP,
        **configs.DEPLOYED_WITH,
    }
    attributes = {"config": Attribute("The map.")}

    def check(self, props: Props) -> Iterable[Fault]:
        if not isinstance(props.get("config", {}), dict | list | Unknown):
            yield Fault("Property config must be a map or a list.", ("config",))

    def content(self, props: Props) -> Any:
        return props.get("config", {})
