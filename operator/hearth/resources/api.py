"""What a package needs to add resource types. These names stay stable, and the manual lists them."""

from hearth.cloud.collections import Collection
from hearth.cloud.errors import CloudError, Conflict, NotFound, Refused, Unsupported
from hearth.cloud.markers import marker_of, unmarked
from hearth.cloud.wire import Api, Feature, Json
from hearth.resources.core.base import LedgerType, ResourceType
from hearth.resources.core.coercion import Fault
from hearth.resources.core.context import Context
from hearth.resources.core.handover import Handover, HeatResource
from hearth.resources.core.holds import Hold, LetGo, Upheaval
from hearth.resources.core.outcomes import Blocked, Failed, Holder, InUse, Reason, Waiting
from hearth.resources.core.rest import RestType
from hearth.resources.core.schema import (
    Attribute,
    Difference,
    Effect,
    Props,
    anything,
    boolean,
    integer,
    list_of,
    mapping,
    number,
    string,
)
from hearth.resources.core.spelling import address, any_case, empty_is_unset, trimmed, unordered
from hearth.template.data.values import is_known

__all__ = [
    "Api",
    "Attribute",
    "Blocked",
    "CloudError",
    "Collection",
    "Conflict",
    "Context",
    "Difference",
    "Effect",
    "Failed",
    "Fault",
    "Feature",
    "Handover",
    "HeatResource",
    "Hold",
    "Holder",
    "InUse",
    "Json",
    "LedgerType",
    "LetGo",
    "NotFound",
    "Props",
    "Reason",
    "Refused",
    "ResourceType",
    "RestType",
    "Unsupported",
    "Upheaval",
    "Waiting",
    "address",
    "any_case",
    "anything",
    "boolean",
    "empty_is_unset",
    "integer",
    "is_known",
    "list_of",
    "mapping",
    "marker_of",
    "number",
    "string",
    "trimmed",
    "unmarked",
    "unordered",
]
