"""A cloud may store something else than it is given, or nothing. Only what someone changes later is drift."""

import asyncio
import gzip
from dataclasses import replace

import pytest

from hearth.cloud.services.neutron import NETWORKS
from hearth.cloud.wire import Api
from hearth.engine.model.goals import DriftPolicy
from hearth.resources import catalog
from hearth.resources.api import LedgerType, RestType, integer, string
from tests.engine.templates import net
from tests.simulation.site import call, rows
from tests.support.stacks import hot, ref, resource

REPAIR = {"drift": DriftPolicy.REPAIR, "interval": 60}


class Wire(RestType):
    name, summary, collection = "My::Wire", "A network whose size cannot be updated.", NETWORKS
    properties = {"name": string(update=True), "mtu": integer()}
    deletes_at_once = True


class Label(LedgerType):
    name, summary, in_cloud = "My::Label", "Renames a network.", True
    properties = {"network": string(refers="network")}

    async def create(self, ctx):
        await NETWORKS.update(ctx.cloud, ctx.props["network"], {"name": "labelled"})
        return await super().create(ctx)

    def sets(self, ctx):
        return {ctx.props["network"]: {"name": "labelled"}}


class Terse(Wire):
    name = "My::Terse"

    async def create(self, ctx):
        return {"id": (await super().create(ctx))["id"]}

    async def differences(self, ctx, found):
        return await super().differences(ctx, found) if found["name"] else ()


@pytest.fixture(autouse=True)
def _added(monkeypatch):
    for declared in (Wire, Label, Terse):
        monkeypatch.setitem(catalog.added().types, declared.name, declared())


def storing(stack, methods=("POST", "PUT"), **styles):
    """Has the cloud store what each style makes of its field. For None it stores nothing."""
    send = stack.transport.send

    async def send_altered(request):
        if request.method in methods and request.body and len(request.body) == 1:
            ((kind, fields),) = request.body.items()
            made = {name: styles[name](fields[name]) for name in styles.keys() & fields}
            fields = {name: value for name, value in (fields | made).items() if value is not None}
            request = replace(request, body={kind: fields})
        return await send(request)

    stack.transport.send = send_altered


def ignoring_renames(stack):
    storing(stack, ["PUT"], name=lambda _: None)


def prefixed(name):
    return f"x-{name}"


def row(cloud, stack, path="net"):
    return rows(cloud)["networks", stack.id(path)]


def rename(cloud, stack, name):
    call(cloud, Api.NETWORK, "PUT", f"/networks/{stack.id('net')}", {"network": {"name": name}})


async def drift(stack):
    return [(each.property, each.actual, each.repair_failed) for each in await stack.drift()]


def said(stack, reason):
    return [(event.path, event.warning) for event in stack.events if event.reason == reason]


@pytest.mark.parametrize("style", [str.upper, prefixed, lambda name: name[:3]])
def test_what_the_cloud_makes_of_a_value_is_no_drift_but_a_later_change_is(scene, style):
    @scene
    async def _(cloud, stack):
        storing(stack, name=style)
        for name in ("first", "second"):
            await stack.apply(hot({"net": net(name=name)}))
            await stack.ledger.flush()
            await stack.crash()
            assert (row(cloud, stack)["name"], await drift(stack)) == (style(name), [])
        rename(cloud, stack, "theirs")
        assert await drift(stack) == [("name", "theirs", False)]

        stack.amend(**REPAIR)
        await stack.until(lambda report: report.complete and not report.drift)
        writes = len(stack.writes)
        await asyncio.sleep(300)
        assert (row(cloud, stack)["name"], len(stack.writes)) == (style("second"), writes)
        assert await drift(stack) == []


def test_writing_the_clouds_own_value_into_the_template_is_no_change(scene):
    @scene
    async def _(cloud, stack):
        storing(stack, name=str.strip)
        await stack.apply(hot({"net": net(name=" mine ")}))
        assert (await stack.plan(hot({"net": net(name="mine")}))).changes == []
        assert len((await stack.plan(hot({"net": net(name="Mine")}))).changes) == 1


def test_an_update_does_not_excuse_what_has_drifted_in_another_property(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": net(name="mine")}))
        rename(cloud, stack, "MINE")
        await stack.apply(hot({"net": net(name="mine", admin_state_up=False)}))
        assert await drift(stack) == [("name", "MINE", False)]


@pytest.mark.parametrize(("by_the_update", "expected"), [(True, []), (False, [("mtu", 1300, False)])])
def test_what_an_update_does_to_a_fixed_property_is_no_drift(scene, by_the_update, expected):
    def shrink(cloud, stack, name):
        row(cloud, stack)["mtu"] = 1300
        return name

    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": resource("My::Wire", {"name": "first", "mtu": 1400})}))
        if by_the_update:
            storing(stack, name=lambda name: shrink(cloud, stack, name))
        else:
            shrink(cloud, stack, "")
        await stack.apply(hot({"net": resource("My::Wire", {"name": "second", "mtu": 1400})}))
        assert await drift(stack) == expected


def test_reading_back_costs_no_call_where_the_reply_shows_what_was_asked_for(scene):
    def calls(stack, start):
        return [each.method for each in stack.calls[start:] if each.path.startswith("/networks")]

    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": net(name="first")}))
        assert calls(stack, 0) == ["POST"]
        start = len(stack.calls)
        await stack.apply(hot({"net": net(name="second")}))
        assert calls(stack, start) == ["GET", "PUT"]


def test_a_type_whose_create_gives_only_an_id_is_read_back_too(scene):
    @scene
    async def _(cloud, stack):
        storing(stack, name=prefixed)
        await stack.apply(hot({"net": resource("My::Terse", {"name": "mine"})}))
        assert (await drift(stack), said(stack, "Adjusted")) == ([], [("net", False)])


def test_a_value_that_the_cloud_drops_from_a_create_is_warned_of(scene):
    @scene
    async def _(cloud, stack):
        storing(stack, name=lambda _: None)
        await stack.apply(hot({"net": net(name="mine")}))
        assert (said(stack, "Adjusted"), await drift(stack)) == ([("net", True)], [])


def test_what_is_made_of_a_secret_is_neither_stored_nor_told(scene):
    @scene
    async def _(cloud, stack):
        storing(stack, name=lambda name: name[::-1])
        parameters = {"name": {"type": "string", "hidden": True}}
        template = hot({"net": net(name={"get_param": "name"})}, parameters=parameters)
        await stack.apply(template, parameters={"name": "open-sesame"})
        assert (await drift(stack), said(stack, "Adjusted")) == ([], [("net", False)])
        assert "emases" not in f"{stack.events} {gzip.decompress((await stack.backup())[0])}"


@pytest.mark.parametrize("before", [{"name": "first"}, {"name": ""}])
def test_an_update_that_the_cloud_silently_drops_shows_at_once(scene, before):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": net(**before)}))
        ignoring_renames(stack)
        await stack.apply(hot({"net": net(name="second")}), interval=10**6)
        report = await stack.until(lambda report: report.drift and report)
        assert [(each.expected, each.actual) for each in report.drift] == [("second", before["name"])]
        assert said(stack, "UpdateIgnored") == [("net", True)]


def test_two_values_of_which_the_cloud_makes_the_same_are_no_dropped_update(scene):
    @scene
    async def _(cloud, stack):
        storing(stack, name=lambda name: "fixed")
        for name in ("first", "second"):
            await stack.apply(hot({"net": net(name=name)}))
        assert (await drift(stack), said(stack, "UpdateIgnored")) == ([], [])


@pytest.mark.parametrize("theirs", ["theirs", "MINE"])
def test_a_repair_that_has_no_effect_is_not_repeated_until_something_changes(scene, theirs):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": net(name="mine")}), **REPAIR)
        ignoring_renames(stack)
        rename(cloud, stack, theirs)
        await asyncio.sleep(300)
        assert said(stack, "RepairFailed") == [("net", True)]
        await stack.crash()
        await asyncio.sleep(300)
        assert (await drift(stack), len(stack.writes)) == ([("name", theirs, True)], 2)

        rename(cloud, stack, "another")
        await asyncio.sleep(300)
        assert (await drift(stack), len(stack.writes)) == ([("name", "another", True)], 3)

        del stack.transport.send
        for policy in (DriftPolicy.REPORT, DriftPolicy.REPAIR):
            stack.amend(drift=policy)
            await asyncio.sleep(5)
        assert (row(cloud, stack)["name"], await drift(stack)) == ("mine", [])


def test_the_same_change_is_repaired_each_time_that_someone_makes_it(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": net(name="mine")}), **REPAIR)
        for _ in range(3):
            rename(cloud, stack, "theirs")
            stack.engine.retry()
            await asyncio.sleep(1)
            assert row(cloud, stack)["name"] == "mine"


def test_an_object_is_replaced_once_for_a_value_that_each_new_one_comes_to_have(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"net": resource("My::Wire", {"mtu": 1400})}), **REPAIR)
        for _ in range(30):
            await asyncio.sleep(10)
            if stack.report().complete:
                row(cloud, stack)["mtu"] = 1300
        assert [each.method for each in stack.writes] == ["POST", "POST", "DELETE"]
        assert await drift(stack) == [("mtu", 1300, True)]


def test_what_one_resource_does_to_another_is_no_drift_while_it_is_there(scene):
    @scene
    async def _(cloud, stack):
        label = resource("My::Label", {"network": ref("net")})
        await stack.apply(hot({"net": net(name="mine"), "label": label}))
        assert await drift(stack) == []
        rename(cloud, stack, "theirs")
        assert await drift(stack) == [("name", "theirs", False)]
        rename(cloud, stack, "labelled")
        await stack.apply(hot({"net": net(name="mine")}))
        assert await drift(stack) == [("name", "labelled", False)]


def test_repair_spares_an_object_that_was_never_read_back_and_still_mends_a_real_change(scene):
    @scene
    async def _(cloud, stack):
        storing(stack, name=str.upper, mtu=lambda _: 1300)
        await stack.apply(
            hot({"net": resource("My::Wire", {"name": "mine", "mtu": 1400}), "other": net(name="a")})
        )
        for record in stack.ledger:
            record.baseline, record.lacks_baseline = {}, True
        row(cloud, stack, "other")["name"] = "theirs"
        start = len(stack.writes)
        stack.amend(**REPAIR)
        await asyncio.sleep(300)
        assert [each.path for each in stack.writes[start:]] == [f"/networks/{stack.id('other')}"]
        assert await drift(stack) == []


def test_what_the_cloud_makes_of_an_adoptions_update_is_no_drift(scene):
    @scene
    async def _(cloud, stack):
        made = call(cloud, Api.NETWORK, "POST", "/networks", {"network": {"name": "theirs"}})
        storing(stack, name=prefixed)
        stack.start(hot({"net": net(name="mine")}), adopt={"net": made["network"]["id"]})
        stack.amend(approve=(await stack.awaited_plan()).id)
        await stack.done()
        assert (row(cloud, stack)["name"], await drift(stack)) == ("x-mine", [])
