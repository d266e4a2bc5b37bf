from typing import Any

from hearth.resources.api import Attribute, Props, string
from hearth.resources.heat import configs


class SoftwareConfig(configs.ConfigType):
    name = "OS::Heat::SoftwareConfig"
    summary = "A script or other text, for a server's user data or a deployment."
    properties = {"config": string("The text."), "group": configs.GROUP, **configs.DEPLOYED_WITH}
    attributes = {"config": Attribute("The text.")}

    def content(self, props: Props) -> Any:
        return props.get("config", "")
