"""Edges are counted, in the graph and in the ledger, and the order that they stand for is checked."""

import math
from graphlib import TopologicalSorter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearth.engine.graph.implicit import add_implicit_edges
from hearth.engine.graph.nodes import Crowd, Facts
from hearth.engine.graph.offline import render
from hearth.engine.graph.peers import GraphPeers
from hearth.engine.ledger import codec
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from tests.engine.shapes import SHAPES, many, subnets, value
from tests.engine.templates import group, names, net, port, subnet
from tests.support.stacks import hot, ref, resource


def graph_of(files):
    graph = render(Bundle(files.pop(""), files), "test", Limits()).graph
    add_implicit_edges(graph, GraphPeers(graph, Facts()))
    return graph


def waits(node):
    return {each.path for other in node.waits_for for each in getattr(other, "nodes", [other])}


def stored_edges(stack):
    contents = codec.decode(stack.store.chunks)
    records = [*(r for chunk in contents.chunks for r in chunk), *(r for r, _ in contents.junctions)]
    return sum(len(record.needs) for record in records)


def order_of(calls, method):
    """The collections that were called, each once for a run of calls."""
    kinds = [call.path.split("/")[1] for call in calls if call.method == method]
    return [kind for at, kind in enumerate(kinds) if kinds[at - 1 : at] != [kind]]


@pytest.mark.parametrize("name", SHAPES)
def test_the_graph_has_few_edges_for_each_resource(name):
    nodes = graph_of(SHAPES[name](200)).nodes.values()
    edges = [other for node in nodes for other in node.waits_for]
    in_crowds = sum(len(crowd.nodes) for crowd in set(edges) if isinstance(crowd, Crowd))
    assert len(edges) + in_crowds < len(nodes) * (math.log2(len(nodes)) + 2)


def test_only_the_edges_that_close_a_cycle_are_left_out_of_a_crowd():
    nodes = graph_of(SHAPES["ports_and_subnets_with_a_cycle"](44)).nodes
    assert waits(nodes["ports/7"]) == set(subnets(20))
    nodes = graph_of(SHAPES["ports_and_subnets_in_turns"](44)).nodes
    assert waits(nodes["port12"]) == {"net", *subnets(13)}


def test_a_policy_waits_for_each_with_a_lower_position():
    nodes = graph_of(SHAPES["l7_policies"](30)).nodes
    assert waits(nodes["policy22"]) == {"listener", *many("policy", 22, str)}


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.booleans(), st.sampled_from("ab"), st.sets(st.integers(0, 11), max_size=2)), max_size=12
    )
)
def test_any_ports_and_subnets_get_an_order_and_lose_no_edge_outside_a_cycle(rows):
    resources = {"a": net(), "b": net()}
    for at, (is_port, network, after) in enumerate(rows):
        earlier = [f"r{other}" for other in after if other < at]
        resources[f"r{at}"] = (port if is_port else subnet)(network) | {"depends_on": earlier}
    nodes = graph_of({"": hot(resources)}).nodes
    edges = {path: waits(node) for path, node in nodes.items()}
    TopologicalSorter(edges).prepare()

    wished = {
        (f"r{at}", f"r{other}")
        for at, row in enumerate(rows)
        for other, peer in enumerate(rows)
        if row[0] and not peer[0] and row[1] == peer[1]
    }
    for waiter, peer in wished:
        reached = [peer]
        for path in reached:
            reached += {*edges[path], *(end for start, end in wished if start == path)} - set(reached)
        assert peer in edges[waiter] or waiter in reached


@pytest.mark.parametrize(
    "name", ["ports_and_subnets", "hourglass", "group_after_many", "chain_that_gathers_networks"]
)
async def test_the_ledger_has_few_edges_for_each_resource(name, simulated, stack):
    simulated.faults.quotas.clear()
    before = simulated.inventory()
    await stack.apply(SHAPES[name](80)[""])
    assert stored_edges(stack) < 80 * 7
    await stack.delete()
    assert simulated.inventory() == before


async def test_many_ports_come_after_many_subnets_and_go_before_them(openstack, stack):
    await stack.apply(hot({"net": net(), **subnets(18), "ports": group(3, port())}))
    assert order_of(stack.calls, "POST") == ["networks", "subnets", "ports"]
    await stack.crash()
    await stack.delete()
    assert order_of(stack.calls, "DELETE") == ["ports", "subnets", "networks"]


async def test_a_group_goes_only_after_all_of_a_large_group_that_depends_on_it(stack):
    groups = resource("OS::Neutron::SecurityGroup")
    await stack.apply(hot({"nets": group(3, net()), "users": group(20, groups, depends_on="nets")}))
    await stack.delete()
    assert order_of(stack.calls, "DELETE") == ["security-groups", "networks"]


def through_a_value(count):
    nets = many("net", count, lambda at: net(name=f"n{at}"))
    user = resource("OS::Neutron::SecurityGroup", {"name": f"of-{count}"}, depends_on=["all", "pause"])
    pause = resource("OS::Heat::TestResource", {"value": str(count), "wait_secs": 0.2})
    return hot(nets | {"all": value(list(map(ref, nets))), "pause": pause, "user": user})


async def test_an_update_keeps_what_was_read_through_a_value_until_its_reader_has_moved_on(stack):
    await stack.apply(through_a_value(20))
    junctions, start = len(stack.ledger.junctions()), len(stack.writes)
    await stack.apply(through_a_value(19))
    assert [call.method for call in stack.writes[start:]] == ["PUT", "DELETE"]
    assert len(stack.ledger.junctions()) == junctions
    await stack.apply(through_a_value(2))
    assert stack.ledger.junctions() == []


async def test_a_ledger_with_every_edge_spelt_out_is_carried_on_and_deleted_in_order(stack):
    template = hot({"net": net(), **subnets(18), "ports": group(3, port())})
    await stack.apply(template)
    for record in map(stack.record, ("ports/0", "ports/1", "ports/2")):
        record.needs = [stack.record(name).id for name in ("net", *subnets(18))]
        stack.ledger.put(record)
    for junction in stack.ledger.junctions():
        stack.ledger.remove(junction)
    await stack.ledger.flush()
    writes = len(stack.writes)
    await stack.crash()
    await stack.done()
    assert len(stack.writes) == writes
    await stack.delete()
    assert order_of(stack.calls, "DELETE") == ["ports", "subnets", "networks"]


async def test_a_ring_through_a_junction_does_not_deadlock_a_delete(simulated, stack):
    await stack.apply(hot({"net": net(), **subnets(18), "port": port()}))
    first = stack.record("subnet0")
    first.needs = [*first.needs, stack.record("port").id]
    await stack.ledger.save(first)
    await stack.delete()
    assert names(simulated, "networks") == []


async def test_a_spare_member_goes_though_a_port_waited_for_it(stack):
    def template(name):
        ranges = subnet(cidr="10.%index%.0.0/24", name=name)
        paced = {"rolling_update": {"min_in_service": 2}}
        return hot({"net": net(), "subnets": group(2, ranges, update_policy=paced), "port": port(name=name)})

    stack.timeout = 20
    await stack.apply(template("old"))
    await stack.apply(template("new"))
    assert "subnets/2" not in stack.ids()
