"""The HTTP shell, as keystoneauth and openstacksdk meet it."""

from concurrent.futures import ThreadPoolExecutor

import openstack
import pytest
import yaml
from keystoneauth1 import exceptions

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect, serve_in_thread
from tests.support.waiting import eventually


@pytest.fixture
def server(bench):
    with serve_in_thread(bench.cloud) as running:
        yield running


def connect(server, **options):
    entry = yaml.safe_load(server.clouds_yaml(**options))["clouds"]["demo"]
    return openstack.connect(load_yaml_config=False, load_envvars=False, **entry)


@pytest.mark.parametrize("application_credential", [False, True])
def test_the_sdk_discovers_every_service_and_follows_pages(bench, server, application_credential):
    bench.faults.page_cap = 1
    with connect(server, application_credential=application_credential) as cloud:
        assert cloud.current_project_id == bench.cloud.identity().project_id
        assert sorted(network.name for network in cloud.network.networks()) == ["private", "public"]
        assert [flavor.name for flavor in cloud.compute.flavors()] == ["m1.tiny", "m1.small", "m1.medium"]
        assert [image.name for image in cloud.image.images()] == ["cirros"]
        assert cloud.block_storage.create_volume(size=1).status == "creating"
        assert list(cloud.load_balancer.load_balancers()) == []


def test_an_expired_token_is_renewed_until_the_password_changes(bench, server):
    with connect(server) as cloud:
        token = cloud.session.get_token()
        bench.wait(3601)
        networks = f"{server.origins[Api.NETWORK]}/v2.0/networks"
        stale = cloud.session.get(
            networks, headers={"X-Auth-Token": token}, authenticated=False, raise_exc=False
        )
        assert (stale.status_code, cloud.session.get(networks).status_code) == (401, 200)
        bench.cloud.set_password("demo", "changed")
        with pytest.raises(exceptions.Unauthorized):
            cloud.session.get(networks)


def test_a_stopped_service_refuses_connections_and_comes_back_on_its_port(bench, server):
    with connect(server) as cloud:
        assert cloud.network.get("/networks").ok
        bench.faults.stop(Api.NETWORK)
        with pytest.raises(exceptions.ConnectFailure, match="refused"):
            cloud.network.get("/networks")
        assert cloud.compute.get("/servers").ok
        bench.faults.start(Api.NETWORK)
        assert cloud.network.get("/networks").ok


def test_a_reply_is_dropped_or_held_on_the_wire(bench, server):
    with connect(server) as cloud, ThreadPoolExecutor(1) as pool:
        bench.faults.on(FaultEffect.DROP_REPLY, Api.NETWORK, "POST")
        with pytest.raises(exceptions.ConnectFailure):
            cloud.network.create_network(name="dropped")
        with bench.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "POST"):
            creating = pool.submit(cloud.network.create_network, name="held")
            eventually(lambda: bench.networks() == ["dropped", "held", "private"])
            assert cloud.network.get("/networks").ok and not creating.done()
        assert creating.result().name == "held"
