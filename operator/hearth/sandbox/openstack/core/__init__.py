"""What all services share: the generic collection, storage, time, routing, validation and faults.

The names that most kinds of object need are offered here.
"""

from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.collection import REQUIRED, Field
from hearth.sandbox.openstack.core.faults import Mishap
from hearth.sandbox.openstack.core.rejections import Rejection
from hearth.sandbox.openstack.core.table import public
from hearth.sandbox.openstack.core.world import World

__all__ = ["REQUIRED", "ApiCall", "Field", "Mishap", "Rejection", "World", "public", "route"]
