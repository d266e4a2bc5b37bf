from collections import Counter
from collections.abc import Iterable
from typing import Any

from hearth.resources.api import Fault, is_known
from hearth.resources.core.schema import Attribute, Props, known_entries, list_of, mapping, string
from hearth.resources.heat import configs

_STEP = {
    "actions": list_of("When it is applied.", string(), default=["CREATE", "UPDATE"], minimum=1),
    "config": string("The script or other text."),
    "tool": string("The hook on the server that applies it.", required=True),
}


class SoftwareComponent(configs.ConfigType):
    name = "OS::Heat::SoftwareComponent"
    summary = "Several configs for one deployment, each for other actions in its life."
    properties = {
        "configs": list_of("The configs.", mapping("", _STEP), required=True, minimum=1),
        **configs.DEPLOYED_WITH,
    }
    attributes = {"config": Attribute("Always null, as in Heat. The attribute show has the configs.")}

    def check(self, props: Props) -> Iterable[Fault]:
        lists = [step["actions"] for _, step in known_entries(props, "configs") if is_known(step["actions"])]
        if any(times > 1 for times in Counter(action for each in lists for action in set(each)).values()):
            yield Fault("Property configs has more than one config for the same action.", ("configs",))

    def foresee(self, props: Props, attribute: str) -> Any:
        return None if attribute == "config" else super().foresee(props, attribute)

    def content(self, props: Props) -> Any:
        return {"configs": [{"config": None, **step} for step in props["configs"]]}

    def group(self, props: Props) -> str:
        return "component"
