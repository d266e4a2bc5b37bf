"""What an update must keep, judged from the two templates alone."""

from tests.simulation.nesting import Ref
from tests.simulation.pairs.pair import path_of

_ALWAYS = ("OS::Cinder::Volume", "OS::Neutron::FloatingIP")
# All else that the layouts give a server can change in place.
_BORN_WITH = ("image", "user_data", "block_device_mapping_v2")


def paths_to_keep(pair):
    """Those of the servers, volumes and floating IPs, and of the routers whose gateway stays."""
    templates = [each for each in (pair.first, pair.detour, pair.second) if each is not None]
    first, *later = (dict(_essences(each, pair.replaced)) for each in templates)
    return [path for path, essence in first.items() if all(each.get(path) == essence for each in later)]


def _essences(resources, replaced):
    """What must stay the same for the object at a path to be the same."""

    def resolved(value):
        if isinstance(value, Ref):
            return object() if value.name == replaced else path_of(value.name, resources)
        if isinstance(value, list):
            return [{key: resolved(item) for key, item in each.items()} for each in value]
        return value

    def of_server(properties):
        return [resolved(properties.get(name)) for name in _BORN_WITH]

    gateways = [
        each["properties"]["router_id"]
        for name, (_, each) in resources.items()
        if each["type"] == "OS::Neutron::RouterGateway" and name != replaced
    ]
    for name, (_, definition) in resources.items():
        kind, properties, path = definition["type"], definition["properties"], path_of(name, resources)
        member = properties.get("resource_def", {})
        if name == replaced:
            continue
        if kind in _ALWAYS:
            yield path, kind
        elif kind == "OS::Nova::Server":
            yield path, of_server(properties)
        elif member.get("type") == "OS::Nova::Server":
            yield from ((f"{path}/{n}", of_server(member["properties"])) for n in range(properties["count"]))
        elif "external_gateway_info" in properties or Ref(name) in gateways:
            yield path, "a gateway"


def identity(row):
    """What shows that an object was kept. For a router, that is its gateway's address."""
    return (row.get("external_gateway_info") or {}).get("external_fixed_ips") or row["id"]
