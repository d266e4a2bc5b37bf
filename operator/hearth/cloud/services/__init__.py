"""One file a service, named for its project: its `PROFILE`, and the collections that hold its objects."""

from hearth.cloud.collections import Collection
from hearth.cloud.profile import service_module
from hearth.cloud.wire import Api


def all_collections() -> list[Collection]:
    members = (member for api in Api for member in vars(service_module(api)).values())
    return [member for member in members if isinstance(member, Collection)]
