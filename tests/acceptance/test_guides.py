"""Each guide's commands run word for word, and print what the guide says. `Reader` has the conventions."""

import shutil

import pytest

from tests.support.manual import DOCS, Reader, as_administrator

ADDONS = {"regions": ["region-two"]}
# They need more than a namespace and a project, such as Helm, Heat or Flux.
TESTED_ELSEWHERE = (
    *("availability", "backing-up", "extending", "gitops", "installing", "keeping-objects", "migrating"),
    *("monitoring", "moving-a-cloud", "network", "signals"),
)
GUIDES = [
    pytest.param(page, id=page.stem, marks=pytest.mark.uses(*ADDONS.get(page.stem, ())))
    for page in sorted((DOCS / "guides").glob("*.md"))
    if page.stem not in TESTED_ELSEWHERE
]


@pytest.mark.parametrize("openstack", ["lab"], indirect=True)
@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_works(page, lab, tenant, cluster, nothing_is_left, tmp_path):
    tenant.put_secret("openstack", {"clouds.yaml": lab.clouds_yaml.replace('"demo":', '"openstack":')})
    kubeconfig = shutil.copy(cluster.kubeconfig, tmp_path / ".kubeconfig")
    reader = Reader(tmp_path, as_administrator(cluster) | {"KUBECONFIG": str(kubeconfig)})
    reader.run(f"kubectl config set-context --current --namespace {tenant.namespace}")
    reader.follow(page)
    reader.run("kubectl delete stacks --all --timeout=3m")
    nothing_is_left()
