from dataclasses import replace
from typing import Any

from hearth.resources.api import Attribute, Context, Props, integer
from hearth.resources.core.adapter import Adapter
from hearth.resources.signals import scaling_policy

_NATIVE = scaling_policy.ScalingPolicy.properties
_KINDS = {
    "ChangeInCapacity": "change_in_capacity",
    "ExactCapacity": "exact_capacity",
    "PercentChangeInCapacity": "percent_change_in_capacity",
}


class ScalingPolicy(Adapter, scaling_policy.ScalingPolicy):
    name = "AWS::AutoScaling::ScalingPolicy"
    summary = "An OS::Heat::ScalingPolicy. Its reference is its URL."
    secret_reference = True
    written = {
        "AutoScalingGroupName": _NATIVE["auto_scaling_group_id"],
        "AdjustmentType": replace(
            _NATIVE["adjustment_type"], doc="What ScalingAdjustment stands for.", allowed=tuple(_KINDS)
        ),
        "ScalingAdjustment": integer("The amount. A negative one shrinks.", required=True, update=True),
        "MinAdjustmentStep": _NATIVE["min_adjustment_step"],
        "Cooldown": integer(_NATIVE["cooldown"].doc, update=True),
    }
    becomes = {
        "AutoScalingGroupName": "auto_scaling_group_id",
        "AdjustmentType": "adjustment_type",
        "ScalingAdjustment": "scaling_adjustment",
        "MinAdjustmentStep": "min_adjustment_step",
        "Cooldown": "cooldown",
    }
    attributes = {"AlarmUrl": Attribute("The URL to POST to.", secret=True)}

    def translate(self, given: Props) -> Props:
        kind = given["AdjustmentType"]
        return super().translate(given) | {"adjustment_type": _KINDS.get(kind, kind)}

    def reference(self, ctx: Context) -> Any:
        return ctx.signal_url
