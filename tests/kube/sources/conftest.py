from contextlib import suppress

import pytest

from hearth.sandbox.kubernetes import ApiError
from tests.kube.sources.flux import CRDS, GROUP, PLURALS, ArtifactServer, crd
from tests.support.waiting import eventually


@pytest.fixture
def server():
    with ArtifactServer() as made:
        yield made


@pytest.fixture
def install_flux(cluster):
    def served(kind):
        with suppress(ApiError):
            return cluster.request("GET", f"/apis/{GROUP}/v1/{PLURALS[kind]}")

    def install(kind="GitRepository"):
        if not served(kind):
            cluster.request("POST", CRDS, crd(kind))
            eventually(lambda: served(kind))

    return install
