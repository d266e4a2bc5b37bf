from typing import Any

from hearth.resources.api import Blocked, Json, Props, Reason, string
from hearth.resources.signals.software_deployment import SoftwareDeployment

STRUCTURED_PROPERTIES = {
    "input_key": string("The key that stands for an input in the config.", default="get_input"),
    "input_values_validate": string(
        "Whether an input without a value is null (LAX) or a mistake (STRICT).",
        default="LAX",
        allowed=("LAX", "STRICT"),
    ),
}


class StructuredDeployment(SoftwareDeployment):
    name = "OS::Heat::StructuredDeployment"
    summary = "Applies a StructuredConfig on a server, with the inputs put into it."
    properties = {**SoftwareDeployment.properties, **STRUCTURED_PROPERTIES}

    def content(self, props: Props, config: Any, inputs: Json) -> Any:
        def filled(data: Any) -> Any:
            if isinstance(data, list):
                return [filled(item) for item in data]
            if not isinstance(data, dict):
                return data
            if len(data) != 1 or not isinstance(name := data.get(props["input_key"]), str):
                return {key: filled(item) for key, item in data.items()}
            if name not in inputs and props["input_values_validate"] == "STRICT":
                raise Blocked(
                    Reason.INVALID_TEMPLATE, f"The config reads the input {name}, which has no value."
                )
            return inputs.get(name)

        return filled(config) or {}
