"""The load balancers of a layout, and all that hangs from them."""

from typing import NamedTuple

from tests.simulation.nesting import Ref

# 0 stands for none, which only one policy of a listener has: two would come in either order.
_POSITIONS = (0, 1, 2, 3, 10, 15, 20)


class Child(NamedTuple):
    ref: Ref
    balancer: str
    protocol: str


def add_balancers(layout):
    """By slot, each load balancer's subnet and the load balancer."""
    d, balancers = layout.d, {}
    for slot in layout.slots("balancers", "balancer", 4, 1):
        subnet, address = layout.place(slot)
        made = d.add(slot, "Octavia::LoadBalancer", vip_subnet=subnet.ref, vip_address=address)
        balancers[slot] = subnet, made
    if balancers:
        pools, listeners = _pools_and_listeners(d, {slot: made for slot, (_, made) in balancers.items()})
        _members(layout, pools)
        _policies(d, pools, listeners)
    return balancers


def _pools_and_listeners(d, balancers):
    """A pool hangs from a load balancer, where a listener may name it, or from a listener."""
    pools, listeners, late = {}, {}, []

    def add_pool(slot, balancer, protocol, **parent):
        made = d.add(slot, "Octavia::Pool", protocol=protocol, lb_algorithm="ROUND_ROBIN", **parent)
        pools[slot] = Child(made, balancer, protocol)

    for slot in d.slots("pool", 3, 2):
        if d.pick(f"{slot}.of a listener", True, False):
            late.append(slot)
        else:
            balancer = d.pick(f"{slot}.balancer", *balancers)
            protocol = d.pick(f"{slot}.protocol", "HTTP", "HTTP", "PROXY")
            add_pool(slot, balancer, protocol, loadbalancer=balancers[balancer])
    bare = []
    for slot in d.slots("listener", 4, 2):
        balancer = d.pick(f"{slot}.balancer", *balancers)
        protocol = d.pick(f"{slot}.protocol", "HTTP", "HTTP", "HTTP", "TCP")
        default = pools.get(d.pick(f"{slot}.pool", None, *_of(balancer, pools)))
        made = d.add(
            slot,
            "Octavia::Listener",
            loadbalancer=balancers[balancer],
            protocol=protocol,
            protocol_port=d.claim(f"{slot}.port", balancer, 80, 81, 82),
            default_pool=default and default.ref,
        )
        listeners[slot] = Child(made, balancer, protocol)
        bare += [] if default else [slot]
    for slot in late:
        if listener := listeners.get(d.claim(f"{slot}.listener", "served", *bare)):
            protocol = d.pick(f"{slot}.protocol", "HTTP", "HTTP", "PROXY")
            add_pool(slot, listener.balancer, protocol, listener=listener.ref)
    return pools, listeners


def _members(layout, pools):
    d = layout.d
    for slot in d.slots("member", 2, 1) if pools else ():
        pool, subnet = d.pick(f"{slot}.pool", *pools), d.pick(f"{slot}.subnet", *layout.subnets)
        subnet = layout.subnets[subnet]
        d.add(
            slot,
            "Octavia::PoolMember",
            pool=pools[pool].ref,
            address=f"{subnet.prefix}.{d.claim(f'{slot}.host', pool, 50, 51)}",
            protocol_port=80,
            subnet=subnet.ref if d.pick(f"{slot}.names its subnet", True, False) else None,
        )
    for slot in d.slots("monitor", 2, 1) if pools else ():
        if pool := pools.get(d.claim(f"{slot}.pool", "watched", *pools)):
            kind = d.pick(f"{slot}.type", "HTTP", "TCP")
            d.add(slot, "Octavia::HealthMonitor", pool=pool.ref, type=kind, delay=5, timeout=3, max_retries=3)


def _policies(d, pools, listeners):
    fitting, policies = [slot for slot, listener in listeners.items() if listener.protocol == "HTTP"], {}
    for slot in d.slots("policy", 3, 2, 2) if fitting else ():
        chosen = d.pick(f"{slot}.listener", *fitting)
        listener = listeners[chosen]
        pool = pools.get(d.pick(f"{slot}.pool", None, *_of(listener.balancer, pools)))
        policies[slot] = d.add(
            slot,
            "Octavia::L7Policy",
            listener=listener.ref,
            action="REDIRECT_TO_POOL" if pool else "REJECT",
            redirect_pool=pool and pool.ref,
            position=d.claim(f"{slot}.position", chosen, *_POSITIONS) or None,
        )
    for slot in d.slots("match", 2) if policies else ():
        policy = policies[d.pick(f"{slot}.policy", *policies)]
        d.add(slot, "Octavia::L7Rule", l7policy=policy, type="PATH", compare_type="EQUAL_TO", value="/a")


def _of(balancer, children):
    return [slot for slot, child in children.items() if child.balancer == balancer]
