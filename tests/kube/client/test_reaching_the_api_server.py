import json
import sys

import pytest

from hearth.cli.main import main
from hearth.kube.client import config
from hearth.kube.client.api import NAMESPACES, Kube
from hearth.kube.client.errors import KubeError

DEFAULT = NAMESPACES.path(name="default")


@pytest.fixture
def log_in_as(cluster, tmp_path, monkeypatch):
    """Writes a kubeconfig with this user, and returns a token that works."""
    monkeypatch.setattr(config, "_PAUSE_BETWEEN_RELOADS", 0)

    def write(user):
        document = json.loads(cluster.kubeconfig.read_text())
        token, document["users"][0]["user"] = document["users"][0]["user"]["token"], user
        document["contexts"][0]["context"]["namespace"] = "team-a"
        (tmp_path / "kubeconfig").write_text(json.dumps(document))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        return token

    return write


@pytest.mark.parametrize("source", ["file", "plugin"])
async def test_a_token_that_is_refused_is_fetched_anew(log_in_as, tmp_path, source):
    token_file, version = tmp_path / "token", "client.authentication.k8s.io/v1"
    plugin = (
        "import json, sys; status = {'token': open(sys.argv[1]).read()}; "
        f"print(json.dumps({{'apiVersion': '{version}', 'kind': 'ExecCredential', 'status': status}}))"
    )
    users = {
        "file": {"tokenFile": str(token_file)},
        "plugin": {
            "exec": {
                "apiVersion": version,
                "command": sys.executable,
                "args": ["-c", plugin, str(token_file)],
            }
        },
    }
    token = log_in_as(users[source])
    token_file.write_text("expired")
    async with Kube(config.Connection()) as kube:
        assert kube.connection.namespace == "team-a"
        with pytest.raises(KubeError, match="401"):
            await kube.get(DEFAULT)
        token_file.write_text(token)
        assert await kube.patch(DEFAULT, {"metadata": {"labels": {"rotated": source}}})


async def test_in_a_pod_the_service_account_is_used(cluster, log_in_as, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(log_in_as({}))
    (tmp_path / "namespace").write_text("hearth-system")
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", cluster.url.rpartition(":")[2])
    monkeypatch.setattr(config, "_POD_NAMESPACE", tmp_path / "namespace")
    monkeypatch.setattr(config.config.incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(
        config.config.incluster_config, "SERVICE_CERT_FILENAME", str(cluster.directory / "ca.crt")
    )
    async with Kube(config.Connection()) as kube:
        assert kube.connection.namespace == "hearth-system"
        assert await kube.get(DEFAULT)


@pytest.mark.parametrize("text", [None, "", "{{", "- a", "current-context: none"])
def test_an_unusable_kubeconfig_is_named(tmp_path, monkeypatch, text):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    if text is not None:
        (tmp_path / "config").write_text(text)
    with pytest.raises(KubeError, match=f"Cannot use the kubeconfig {tmp_path}/config: "):
        config.Connection()


@pytest.mark.parametrize(
    "flag",
    [
        "--listen=80a",
        "--settle-time=soon",
        "--resync=0",
        "--max-resources=0",
        "--namespace=*",
        "--shard=Blue",
        "--shard=",
        "--lease-name=a/b",
        "--lease-duration=1s",
        "--signal-advertise=host/path:80",
        "--signal-advertise=host:80",
        "--allow-endpoint=http://a",
    ],
)
def test_a_bad_flag_is_wrong_usage(flag, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    with pytest.raises(SystemExit) as ended:
        main(["run", flag])
    assert ended.value.code == 2
    assert flag.partition("=")[0] in capsys.readouterr().err
