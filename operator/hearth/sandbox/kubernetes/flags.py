"""How the three servers are run. Paths are relative to the control plane's folder."""

HOST = "127.0.0.1"
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]},
    ],
}
AUDIT = ("--audit-policy-file=audit-policy.json", "--audit-log-path=audit.log", "--audit-log-maxsize=1000")
# etcd has no authentication here, so it listens on sockets in a folder that only the user can enter.
# It wants each named like a host and a port.
_ETCD, _ETCD_PEER = "unix://etcd:2379", "unix://etcd:2380"
ETCD_SOCKET = _ETCD.removeprefix("unix://")
ETCD_DATA = "etcd"
ETCD_CLIENT = f"--endpoints={_ETCD}"
ETCD_MEMBER = (
    "--name=default",
    f"--data-dir={ETCD_DATA}",
    f"--initial-advertise-peer-urls={_ETCD_PEER}",
    f"--initial-cluster=default={_ETCD_PEER}",
)
ETCD = (
    *ETCD_MEMBER,
    f"--listen-client-urls={_ETCD}",
    f"--advertise-client-urls={_ETCD}",
    f"--listen-peer-urls={_ETCD_PEER}",
    # A lone member still waits for an election, and the data is thrown away.
    "--heartbeat-interval=20",
    "--election-timeout=100",
    "--unsafe-no-fsync",
)
CONTROLLER_MANAGER = (
    "--kubeconfig=controllers.kubeconfig",
    "--controllers=garbage-collector-controller,namespace-controller,serviceaccount-controller,"
    "serviceaccount-token-controller,clusterrole-aggregation-controller",
    "--service-account-private-key-file=service-account.key",
    "--root-ca-file=ca.crt",
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=200",
    "--kube-api-burst=400",
)


def api_server(port: int) -> tuple[str, ...]:
    return (
        f"--bind-address={HOST}",
        f"--advertise-address={HOST}",
        f"--secure-port={port}",
        "--permit-address-sharing",
        # Endpoints may not hold a loopback address, so none is published.
        "--endpoint-reconciler-type=none",
        f"--etcd-servers={_ETCD}",
        "--tls-cert-file=api.crt",
        "--tls-private-key-file=api.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        f"--service-account-issuer=https://{HOST}:{port}",
        "--service-account-key-file=service-account.key",
        "--service-account-signing-key-file=service-account.key",
        "--service-cluster-ip-range=10.96.0.0/16",
    )
