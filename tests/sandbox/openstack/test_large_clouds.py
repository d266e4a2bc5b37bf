import json
import sys

from hearth.cloud.wire import Api
from tests.sandbox.openstack.bench import Bench, id_of


def steps_for_one_of_each(size):
    """Python calls and lines run for the last of many rounds: a count, where a time would be unsteady."""
    bench, steps = Bench(), 0
    network = bench.cloud.inventory()["networks"][0]["id"]

    def count(*_):
        nonlocal steps
        steps += 1
        return count

    def one_of_each(marker):
        port = bench.make(Api.NETWORK, "port", network_id=network, description=marker)
        bench.make(Api.VOLUME, "volume", size=1, metadata={"marker": marker})
        bench.server(tags=[marker], networks=[{"port": id_of(port)}])
        bench.wait()
        assert len(bench.get(Api.NETWORK, "/ports", description=marker)) == 1
        assert len(bench.get(Api.VOLUME, "/volumes/detail", metadata=json.dumps({"marker": marker}))) == 1
        assert len(bench.get(Api.COMPUTE, "/servers/detail", tags=marker)) == 1

    for number in range(size):
        one_of_each(str(number))
    before = sys.gettrace()
    sys.settrace(count)
    try:
        one_of_each("last")
    finally:
        sys.settrace(before)
    return steps


def test_the_work_of_a_request_does_not_grow_with_the_cloud():
    assert steps_for_one_of_each(500) < steps_for_one_of_each(2) * 1.05
