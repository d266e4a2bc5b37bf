"""Fixtures for every test. tests/lab/README.md describes them."""

import os
import secrets
import zlib

import pytest

pytest.register_assert_rewrite("tests.support")

_LAB_TIMEOUT = 1800  # It includes the wait for the lab's lock.
_ALWAYS = ("tests/acceptance/test_deletes_that_heat_cannot_finish.py", "tests/corpus/")
_CLOUDS = ("openstack", "old_cloud", "strict_lab", "lab")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "strict: needs the lab's strict profile; `make test-strict` runs these"
    )
    config.addinivalue_line("markers", "uses(*addons): on the lab, needs these services that start on demand")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        chosen = item.callspec.params.get("openstack") if hasattr(item, "callspec") else None
        used = {*getattr(item, "fixturenames", ()), chosen}
        if used & {"strict_project", "strict_lab"}:
            item.add_marker("strict")
        if used & {"lab_project", "lab", "old_cloud"} or item.get_closest_marker("strict"):
            item.add_marker("lab")
        if item.get_closest_marker("lab") and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(_LAB_TIMEOUT))
    config.hook.pytest_deselected(items=[item for item in items if not _in_sample(item)])
    items[:] = filter(_in_sample, items)


def _in_sample(item):
    """HEARTH_LAB_EVERY=N keeps about one lab test in N, and always the same ones."""
    marks = {mark.name for mark in item.iter_markers()}
    if "lab" not in marks or "strict" in marks or item.nodeid.startswith(_ALWAYS):
        return True
    return zlib.crc32(item.nodeid.encode()) % int(os.environ.get("HEARTH_LAB_EVERY", "1")) == 0


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("HEARTH_FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nHEARTH_FORBID_SKIPS is set, and tests were skipped.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _share_the_lab(request):
    if not request.node.get_closest_marker("lab"):
        yield
        return
    from tests.support.lab import DEFAULT, STRICT, undisturbed

    with undisturbed(STRICT if request.node.get_closest_marker("strict") else DEFAULT):
        yield


def _project_in(kind):
    from tests.support.lab import undisturbed

    with undisturbed(kind.profile):
        project = kind.new_project()
    yield project
    with undisturbed(kind.profile):
        project.remove()


@pytest.fixture(scope="module")
def lab_project():
    from tests.support.lab import Lab

    yield from _project_in(Lab)


@pytest.fixture(scope="module")
def strict_project():
    from tests.support.lab import StrictLab

    yield from _project_in(StrictLab)


@pytest.fixture
def lab(lab_project, request):
    lab_project.use(*(addon for mark in request.node.iter_markers("uses") for addon in mark.args))
    yield lab_project
    lab_project.close_transports()


@pytest.fixture
def strict_lab(strict_project):
    yield strict_project
    strict_project.close_transports()


@pytest.fixture
def old_cloud(lab):
    from tests.support.old_cloud import OldCloud

    with OldCloud(lab) as cloud:
        yield cloud


@pytest.fixture
def simulated():
    from tests.support.simulated import simulated_cloud

    with simulated_cloud() as cloud:
        yield cloud


@pytest.fixture(params=["simulated", "lab"])
def openstack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def _cloud_in_use(request):
    name = next((name for name in _CLOUDS if name in request.fixturenames), "simulated")
    return request.getfixturevalue(name)


@pytest.fixture
async def stacks(_cloud_in_use):
    """Engines without Kubernetes, in the cloud that the test takes as a fixture."""
    from tests.support.stacks import Stacks

    made = Stacks(_cloud_in_use)
    yield made
    await made.close()


@pytest.fixture
async def stack(stacks):
    return stacks.new()


@pytest.fixture
async def hand(_cloud_in_use, stacks):
    """The cloud as someone else uses it. The test must leave its inventory as it was."""
    from tests.support.compute import ByHand

    if not _cloud_in_use.is_real:
        timings = _cloud_in_use.faults.timings
        for name in vars(type(timings))["__slots__"]:
            if name.startswith(("server", "volume", "attach", "detach", "snapshot", "backup", "image")):
                setattr(timings, name, getattr(timings, name) / 4)
    before, made = _cloud_in_use.inventory(), ByHand(_cloud_in_use)
    yield made
    await stacks.close()
    made.clear()
    assert _cloud_in_use.inventory() == before


@pytest.fixture
def scene():
    """Decorate `async def _(cloud, stack)` with it, to play that at once in virtual time."""
    from tests.support.scenery import play

    return play


@pytest.fixture(scope="session")
def cluster():
    from hearth.cli.commands.crds import manifests
    from hearth.sandbox.kubernetes import ControlPlane

    with ControlPlane(audit=True) as plane, pytest.MonkeyPatch.context() as patch:
        # Nothing that a test starts may fall back on the developer's own cluster.
        patch.setenv("KUBECONFIG", os.fspath(plane.kubeconfig))
        if crds := manifests():
            plane.install_crds(crds)
        yield plane


@pytest.fixture
def namespace(cluster):
    """It is left to go with the cluster: deleting it would set off the finalizers of what is in it."""
    name = f"test-{secrets.token_hex(4)}"
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
    return name


@pytest.fixture
def hearth(namespace):
    from tests.support.commands import Hearth

    return Hearth(namespace)


@pytest.fixture(scope="session")
def installation(cluster):
    """The chart's service account and arguments. It may hold the Leases of the shards a and b too."""
    from tests.support.chart import install

    return install(cluster, shards=["a", "b"])


@pytest.fixture(scope="session")
def _shared_operator(cluster, installation):
    from tests.support.operator import Operator

    process = Operator(installation, cluster.directory / "operator.log")
    yield process
    process.kill()


@pytest.fixture
def operator(_shared_operator):
    """One `hearth run` for all namespaces. A test may kill it, or restart it with other flags."""
    if not _shared_operator.running or _shared_operator.flags != ((), None):
        _shared_operator.restart()
    before = len(_shared_operator.log)
    yield _shared_operator
    log = _shared_operator.log[before:]
    print(log)
    assert "Traceback" not in log


@pytest.fixture
def tenant(cluster, namespace, operator, _cloud_in_use):
    from tests.support.operator import Tenant

    made = Tenant(cluster, namespace, _cloud_in_use)
    yield made
    made.clear()
