import json
import os
import shutil
import subprocess

import pytest
import yaml

from hearth.sandbox.kubernetes.programs import program
from tests.support.chart import ROOT, objects
from tests.support.operator import StackHandle


def test_every_reference_follows_a_generated_or_prefixed_name(tmp_path):
    def manifest(kind, name, api="hearth-operator.io/v1alpha1", **spec):
        return {"apiVersion": api, "kind": kind, "metadata": {"name": name}, "spec": spec}

    def spec(secret, config_map, stack):
        return {
            "cloudCredentialsRef": {"secretName": secret},
            "source": {"kind": "ConfigMap", "name": config_map},
            "adoptFrom": {"secretName": secret},
            "dependsOn": [{"name": stack}, {"name": "made-elsewhere"}],
            "parametersFrom": [
                {"name": "secret", "secretKeyRef": {"name": secret}},
                {"name": "files", "configMapKeyRef": {"name": config_map}},
                {"name": "base", "stackOutputRef": {"name": stack}},
            ],
        }

    kinds = "GitRepository", "OCIRepository", "Bucket"
    manifests = [manifest("Stack", "base"), manifest("Stack", "top", **spec("secret", "files", "base"))]
    for kind in kinds:
        manifests.append(manifest(kind, kind.lower(), "source.toolkit.fluxcd.io/v1"))
        manifests.append(manifest("Stack", kind.lower(), source={"kind": kind, "name": kind.lower()}))
    (tmp_path / "all.yaml").write_text(yaml.dump_all(manifests))
    kustomization = {
        "namePrefix": "a-",
        "resources": ["all.yaml"],
        "components": [os.path.relpath(ROOT / "deploy/kustomize", tmp_path)],
        "configMapGenerator": [{"name": "files", "literals": ["a=b"]}],
        "secretGenerator": [{"name": "secret", "literals": ["a=b"]}],
    }
    (tmp_path / "kustomization.yaml").write_text(json.dumps(kustomization))

    built = objects(subprocess.check_output([program("kustomize"), "build", tmp_path], text=True))
    names = dict(built.keys())
    assert names["ConfigMap"].startswith("a-files-")
    assert built["Stack", "a-top"]["spec"] == spec(names["Secret"], names["ConfigMap"], "a-base")
    for kind in kinds:
        assert built["Stack", names[kind]]["spec"]["source"]["name"] == f"a-{kind.lower()}"


@pytest.mark.slow
def test_an_edit_to_a_file_of_the_example_updates_its_stack(tenant, tmp_path):
    application = yaml.safe_load((ROOT / "examples/argocd/application.yaml").read_text())
    example = application["spec"]["source"]["path"]
    for folder in (example, "deploy/kustomize"):
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def apply():
        tenant.cluster.kubectl("apply", "-n", tenant.namespace, "-k", tmp_path / example)
        return StackHandle(tenant, "office").ready()["outputs"]

    assert apply() == {"gateway": "10.40.0.1"}
    (tmp_path / example / "heat/prod.yaml").write_text("parameters: {cidr: 10.41.0.0/24}")
    assert apply() == {"gateway": "10.41.0.1"}
