"""Every Neutron type is created, updated, replaced, retained, adopted and deleted, as the tables say."""

import re

import pytest

from hearth.cloud.markers import marker_of, unmarked
from hearth.resources.catalog import all_types, find_type
from tests.resources.neutron.scenario import Neutron, substitute, table, template, type_name, view

WHO = pytest.mark.parametrize("who", ["member", "admin"])


def assert_shown(neutron, rows, ids, column):
    known = {**ids, "public": neutron.public()}
    objects = neutron.objects(rows, ids)
    wanted = {name: substitute(row[column], known.get) for name, row in rows.items() if column in row}
    assert {name: {key: view(objects[name]).get(key) for key in wanted[name]} for name in wanted} == wanted


def test_the_tables_hold_every_type():
    tested = {type_name(row) for who in ("member", "admin") for row in table(who).values()}
    assert {name for name in all_types() if name.startswith("OS::Neutron::")} <= tested


@WHO
async def test_types_are_created_updated_replaced_and_deleted(openstack, no_leaks, stacks, who):
    rows, neutron = table(who), Neutron(openstack, admin=who == "admin")
    stack = stacks.new(admin=neutron.admin)

    await stack.apply(template(rows))
    created = stack.ids()
    assert_shown(neutron, rows, created, "shows")
    assert await stack.drift() == []

    await stack.apply(template(rows, "update"))
    assert stack.ids() == created
    assert_shown(neutron, rows, created, "then")
    assert await stack.drift() == []

    await stack.apply(template(rows))
    assert stack.ids() == created
    assert_shown(neutron, rows, created, "shows")

    await stack.apply(template(rows, "replace"))
    replaced = stack.ids()
    assert {name for name in rows if replaced[name] != created[name]} == {
        n for n in rows if "replace" in rows[n]
    }
    assert not any("replace" in rows[name] for name in neutron.objects(rows, created))
    assert await stack.drift() == []

    await stack.delete()
    assert neutron.objects(rows, replaced) == {}


@WHO
async def test_types_are_retained_and_adopted_with_true_attributes(openstack, no_leaks, stacks, who):
    rows, neutron = table(who), Neutron(openstack, admin=who == "admin")
    first, second = stacks.new(admin=neutron.admin), stacks.new(admin=neutron.admin)
    # A rule can neither lose its marker nor be adopted with one.
    rows.pop("rule", None)
    declared = {name: find_type(type_name(row)) for name, row in rows.items()}
    outputs = {
        f"{name} {attribute}": {"get_attr": [name, attribute]}
        for name in rows
        for attribute in (*declared[name].attributes, "show")
    }
    await first.apply(template(rows))
    ids = first.ids()
    made = neutron.objects(rows, ids)
    marked = {name for name in made if marker_of(made[name])}
    assert marked == {name for name in made if "description" in made[name]}
    for name, found in made.items():
        if "name" in found and "name" not in rows[name].get("with", ()):
            assert re.fullmatch(f"{first.name}-{name}-[a-z0-9]{{12}}", found["name"])

    await first.delete(retain=True)
    retained = neutron.objects(rows, ids)
    assert retained.keys() == made.keys()
    assert not any(map(marker_of, retained.values()))

    await second.apply(template(rows, outputs=outputs), adopt=ids)
    assert second.ids() == ids
    assert {tuple(*map(tuple, call.body.values())) for call in second.writes} == {("description",)}
    adopted = neutron.objects(rows, ids)
    assert {name for name in adopted if marker_of(adopted[name])} == marked
    assert "hearth-" not in str(second.outputs)
    for key, value in second.outputs.items():
        name, attribute = key.split()
        if attribute == "show":
            assert value["id"] == ids[name]
        elif (declared[name].name, attribute) == ("OS::Neutron::Port", "subnets"):
            assert [each["id"] for each in value] == [ip["subnet_id"] for ip in adopted[name]["fixed_ips"]]
        elif attribute == "network":
            assert value["id"] == adopted[name]["network_id"]
        elif attribute not in ("segments", "l2_adjacency", "dns_assignment", "propagate_uplink_status"):
            assert (
                value == unmarked(adopted[name])[declared[name].attributes[attribute].field or attribute]
            ), key

    await second.delete()
    assert neutron.objects(rows, ids) == {}
