from typing import Any

from hearth.resources.api import LedgerType, Props


class NoneResource(LedgerType):
    name = "OS::Heat::None"
    summary = (
        "Stands in for a resource that is switched off: it takes any property, and any attribute is null."
    )
    unchecked = True

    def foresee(self, props: Props, attribute: str) -> Any:
        return None
