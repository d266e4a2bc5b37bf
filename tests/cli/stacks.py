"""Templates and situations that the commands' tests share."""

from tests.support.operator import hot
from tests.support.waiting import eventually

NET = {"type": "OS::Neutron::Net"}
SUBNET = {
    "type": "OS::Neutron::Subnet",
    "properties": {"network": {"get_resource": "net"}, "cidr": "10.7.0.0/24"},
}
NESTED = {
    "inner.yaml": hot({"resources": {"net": NET, "subnet": SUBNET}}),
    "outer.yaml": hot({"resources": {"private": {"type": "inner.yaml"}}}),
}


def resources(**definitions):
    return {"resources": definitions}


def volume(**properties):
    return {"type": "OS::Cinder::Volume", "properties": {"size": 1, **properties}}


def flattened(tree):
    return {
        path: item
        for member in tree.get("resources", ())
        for path, item in ({member["path"]: member} | flattened(member)).items()
    }


def ids(hearth, name):
    """By path, once the ledger has every resource as ready."""

    def settled():
        items = flattened(hearth.ok("tree", name, "-o", "json").json)
        assert {item["state"] for item in items.values()} == {"ready"}
        return {path: item.get("id") for path, item in items.items()}

    return eventually(settled)


def held_delete(tenant, hearth, port_name="lb-vip"):
    """The Stack `shop`, whose delete a foreign port holds two levels down; the port's id; the Stack's ids."""
    stack = tenant.stack("shop", resources(network={"type": "outer.yaml"}), files=NESTED)
    stack.ready()
    made = ids(hearth, "shop")
    fields = {"name": port_name, "network_id": made["network/private/net"]}
    port = tenant.cloud.post("network", "/ports", {"port": fields})["port"]["id"]
    stack.delete().stalled("InUse")
    return stack, port, made


def lose_the_stack(tenant, operator, name):
    """The operator never learns of a delete, so the ledger stays as it is."""
    with operator.frozen():
        tenant.force_delete("stacks", name)
