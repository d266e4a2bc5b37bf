from typing import Any

import yaml

from hearth.resources.api import Attribute, Props, mapping
from hearth.resources.heat.configs import ConfigType


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        """The text must not depend on which equal values happen to be one object."""
        return True


class CloudConfig(ConfigType):
    name = "OS::Heat::CloudConfig"
    summary = "Settings for cloud-init, written as part of the template."
    properties = {"cloud_config": mapping("The settings.")}
    attributes = {"config": Attribute("The settings as cloud-init reads them.", follows=("cloud_config",))}

    def content(self, props: Props) -> Any:
        return "#cloud-config\n" + yaml.dump(props.get("cloud_config", {}), Dumper=_Dumper)
