"""Adoption, the ownership gate, moves, rollbacks and changed passwords, for what a context puts elsewhere."""

import asyncio
from random import Random

import pytest

from hearth.cloud.markers import marker_of
from hearth.cloud.wire import Api
from hearth.engine.model.goals import DriftPolicy, OnFailure
from tests.support.homes import Home
from tests.support.moves import PartnersInMemory, give, moves, take
from tests.support.regions import ABROAD, HOME, KEY, NET, PORT, TWO, Sites, Travelling, login, nested
from tests.support.scenery import disk
from tests.support.stacks import Stuck, attr, hot, ref, resource

pytestmark = pytest.mark.slow
FAR = hot({"far": nested(NET, region_name=TWO)})


class Cluster(dict):
    """Its Stacks, by name."""

    def __init__(self, host):
        self.sites, self._host, self._random = Sites(host.now), host, Random(0)

    def new(self, name="test"):
        partners = PartnersInMemory(name, lambda: {name: each.store.chunks for name, each in self.items()})
        host = {"now": self._host.now, "offload": self._host.offload, "random": self._random}
        self[name] = Travelling(
            self.sites, name, timeout=900, home=Home(name=name), partners=partners, **host
        )
        return self[name]


@pytest.fixture
def journey(scene):
    """Plays `async def _(cluster, sites, stack)`. The deletes must then leave all sites as they were."""

    def play(story):
        @scene
        async def _(cloud, model):
            cluster = Cluster(model.host)
            before = cluster.sites.everything()
            await story(cluster, cluster.sites, cluster.new())
            for stack in cluster.values():
                await stack.close()
            assert cluster.sites.everything() == before

    return play


def by_hand(site):
    return site.call(Api.NETWORK, "POST", "/networks", {"network": {"name": "mine"}})["network"]["id"]


def change(site, network, **fields):
    site.call(Api.NETWORK, "PUT", f"/networks/{network}", {"network": fields})


def abroad(sites, password, resources=NET):
    return hot({"far": nested(resources, credential_secret_id=sites.secret(password))})


def test_an_object_is_adopted_from_the_region_of_its_context_alone(journey):
    @journey
    async def _(cluster, sites, stack):
        at_home, there = by_hand(sites[HOME]), by_hand(sites[TWO])
        with pytest.raises(Stuck, match=f"far/net: ReferenceNotFound: In region {TWO}: .*{at_home}"):
            await stack.apply(FAR, adopt={"far/net": at_home})
        await stack.apply(FAR, adopt={"far/net": there})
        (adopted,) = sites[TWO].named("networks", "mine")
        assert marker_of(adopted).ledger == stack.ledger.head.id
        sites[HOME].call(Api.NETWORK, "DELETE", f"/networks/{at_home}")


def test_what_is_external_or_retained_there_stays_without_a_marker(journey):
    @journey
    async def _(cluster, sites, stack):
        inside = {
            "given": resource("OS::Neutron::Net", external_id=by_hand(sites[TWO])),
            "kept": NET["net"] | {"deletion_policy": "Retain"},
        }
        far = nested(inside, {"name": attr("given", "name")}, region_name=TWO)
        await stack.apply(hot({"far": far}, {"name": attr("far", "outputs", "name")}))
        assert stack.outputs == {"name": "mine"}
        await stack.delete()
        left = sites[TWO].named("networks", "mine")
        assert [marker_of(each) for each in left] == [None, None]
        for each in left:
            sites[TWO].call(Api.NETWORK, "DELETE", f"/networks/{each['id']}")


def test_an_object_there_that_has_lost_its_marker_is_deleted_only_once_it_is_claimed(journey):
    @journey
    async def _(cluster, sites, stack):
        await stack.apply(FAR)
        change(sites[TWO], made := stack.id("far/net"), description="")
        stack.start_delete()
        blocker = await stack.stuck()
        assert blocker.reason == "OwnershipUnconfirmed" and blocker.message.startswith(f"In region {TWO}: ")
        assert sites[TWO].named("networks", "mine")
        await stack.delete(claim=frozenset({f"far/net@{made}"}))


def test_drift_there_is_reported_and_then_repaired(journey):
    @journey
    async def _(cluster, sites, stack):
        await stack.apply(FAR)
        change(sites[TWO], stack.id("far/net"), name="renamed")
        assert [each.path for each in await stack.drift()] == ["far/net"]
        stack.amend(drift=DriftPolicy.REPAIR)
        await stack.until(lambda _: sites[TWO].named("networks", "mine"))


def test_a_change_of_region_that_fails_is_rolled_back_to_the_old_objects(journey):
    @journey
    async def _(cluster, sites, stack):
        await stack.apply(hot({"far": nested(NET | KEY)}), on_failure=OnFailure.ROLLBACK)
        ids, before = stack.ids(), sites.everything()
        sites[TWO].cloud.faults.forbid(Api.COMPUTE, "POST", "/os-keypairs")
        stack.start(hot({"far": nested(NET | KEY, region_name=TWO)}), on_failure=OnFailure.ROLLBACK)
        history = stack.ledger.head.history
        await stack.until(lambda _: history.rollback and history.rollback.done)
        assert (stack.ids(), sites.everything()) == (ids, before)


def test_a_nested_stack_elsewhere_is_renamed_and_handed_over_with_its_objects(journey):
    @journey
    async def _(cluster, sites, stack):
        far = nested(NET, credential_secret_id=sites.secret("first"))
        await stack.apply(hot({"far": far}))
        await stack.apply(hot({"away": far}), moves=moves(("far", "away")))
        made, other = stack.id("away/net"), cluster.new("other")
        await other.ledger.save_head()
        stack.start(hot({}), moves=(give("away", "other"),))
        await other.apply(hot({"away": far}), moves=(take("away", "test"),))
        await stack.done()
        (found,) = sites[ABROAD].named("networks", "mine")
        assert (found["id"], marker_of(found).ledger) == (made, other.ledger.head.id)


def test_a_move_into_another_region_is_refused(journey):
    @journey
    async def _(cluster, sites, stack):
        await stack.apply(hot({"data": disk()}))
        made, wanted = stack.id("data"), hot({"far": nested({"data": disk()}, region_name=TWO)})
        with pytest.raises(Stuck, match=f"InvalidTemplate: .*far/data.*region {TWO}"):
            await stack.apply(wanted, moves=moves(("data", "far/data")))
        other = cluster.new("other")
        await other.ledger.save_head()
        stack.start(hot({}), moves=(give("data", "other", "far/data"),))
        with pytest.raises(Stuck, match=f"InvalidTemplate: .*far/data in region {TWO}"):
            await other.apply(wanted, moves=(take("data", "test", "far/data"),))
        assert (stack.id("data"), sites[TWO].rows("volumes")) == (made, [])


def test_a_move_that_a_lost_cluster_never_made_builds_nothing_twice_there(journey):
    @journey
    async def _(cluster, sites, stack):
        await stack.apply(FAR)
        del cluster["test"]
        other = cluster.new("other")
        other.start(FAR, moves=(take("far", "test"),))
        await asyncio.sleep(60)
        assert len(sites[TWO].named("networks", "mine")) == 1
        assert "as far/net of Stack test, whose ledger lacks it" in (await other.blocked()).message
        await stack.close()


def test_the_stacks_own_secret_brings_a_new_password_after_the_old_one_has_ended(journey):
    @journey
    async def _(cluster, sites, stack):
        def template(password):
            far = nested(
                NET | {"data": disk()}, {"mtu": attr("net", "mtu")}, credential_secret_id=ref("login")
            )
            secret = resource("OS::Barbican::Secret", {"payload": login(password)})
            return hot({"login": secret, "far": far}, {"mtu": attr("far", "outputs", "mtu")})

        await stack.apply(template("first"))
        made = stack.id("far/net"), stack.id("far/data")
        sites.passwords.remove("first")
        await stack.crash()
        await stack.apply(template("second"))
        assert (stack.id("far/net"), stack.id("far/data")) == made


def test_a_delete_that_a_dead_password_holds_goes_on_with_the_specs_new_one(journey):
    @journey
    async def _(cluster, sites, stack):
        await stack.apply(abroad(sites, "first", NET | KEY))
        sites.passwords.remove("first")
        await stack.crash()
        stack.start_delete(last=stack.goal)
        assert (await stack.stuck()).reason == "CredentialsInvalid"
        mended = stack.goal_for(abroad(sites, "second", NET))
        sites[HOME].cloud.faults.stop(Api.KEY_MANAGER)
        stack.start_delete(last=mended)
        await stack.until(
            lambda _: any("context of far cannot be used" in each.message for each in stack.events)
        )
        sites[HOME].cloud.faults.start(Api.KEY_MANAGER)
        await stack.until(lambda report: report.complete)


@pytest.mark.parametrize("password", ["wrong", "second"])
def test_a_login_in_the_last_spec_that_cannot_serve_does_not_hold_a_delete(journey, password):
    @journey
    async def _(cluster, sites, stack):
        sites.users["second"] = "successor"  # who cannot see the keypair
        await stack.apply(abroad(sites, "first", NET | KEY))
        sites[ABROAD].cloud.faults.stop(Api.COMPUTE)
        stack.start_delete(last=stack.goal_for(abroad(sites, password, NET | KEY)))
        await asyncio.sleep(30)
        sites[ABROAD].cloud.faults.start(Api.COMPUTE)
        await stack.done()


def test_a_ledger_from_before_a_change_of_password_is_claimed_with_the_new_one(journey):
    @journey
    async def _(cluster, sites, stack):
        await stack.apply(abroad(sites, "first"))
        backup, later = await stack.backup(), abroad(sites, "second", NET | PORT)
        await stack.apply(later)
        ids = stack.ids()
        sites.passwords.remove("first")
        await stack.restore(backup)
        stack.start(later)
        await stack.until(lambda report: report.complete)
        assert stack.ids() == ids
